// For each source, counts its partners in a random share of the unlinked pairs, by the class of the partner.
//
// Every unlinked pair has to be tried, but none is written out: between two neighbours of the source, both the
// partners and their numbers run on without a gap. A task is one source.
#include "evaluation/unlinked_share.cuh"
#include "runtime/team_arrays.cuh"

struct ShareByClass {
  UnlinkedShare share;
  i64 first_source;
  const i32* class_of;  // per node
  i64 n_classes;
  OnChip<i64> tile;  // the positions in the draw of some of the source's pairs
  u64* counts;       // tasks x classes, zeroed

  TEAM_FN void run(Team& team, i64 task) const {
    const i32 source = first_source + task, row_end = share.graph.start[source + 1];
    const Shuffle order = share.order();
    u64* own_counts = counts + task * n_classes;
    i64* positions = tile.of(team);
    i32 partner = share.first_partner[source];
    for (i32 entry = share.first_later[source]; entry <= row_end; ++entry, ++partner) {
      const i32 stop = entry < row_end ? share.graph.neighbors[entry] : share.partners_end(source);
      while (partner < stop) {
        const i32 count = lesser<i64>(stop - partner, tile.length);
        order.write<true>(team, share.number(source, partner, entry), count, positions);
        for (i64 i : team.each(0, count)) atomic_add(own_counts + class_of[partner + i], u64(positions[i] < share.size));
        partner += count;
      }
    }
  }
};
KERNEL(ShareByClass)
