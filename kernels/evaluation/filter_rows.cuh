// Writes the CSR adjacency that is left of a graph's rows when some of their entries are dropped.
//
// The entries are filtered in a single pass that ignores the rows, so the lanes have equal work even when the degrees
// are very uneven. Each entry's new place is noted for one tile at a time, and a row ends at the place of the entry
// that follows it.
#pragma once
#include "lib/pieces.cuh"
#include "runtime/team_arrays.cuh"

struct FilterRows {
  Pieces pieces;       // A segment is the entries of one graph.
  OnChip<i32> places;  // one for each entry of a tile, and one more
  i32* row_end;
  i32* neighbors;

  // Filters the task's piece of the rows `nodes`, which `start` delimits. The whole graph's entries go to the positions
  // `output`, and node u becomes u + node_shift.
  template <class Start, class Keeps>
  TEAM_FN void filter(Team& team, i64 task, const Start* start, const i32* entries, Range nodes, i32 node_shift,
                      Range output, Keeps keeps) const {
    const Range own = pieces.of(task, start[nodes.begin], start[nodes.end]);
    if (pieces.count(team, task, own, keeps)) return;
    i32* place_of = places.of(team);
    i32 written = output.begin + pieces.before(task);
    const i32 full = pieces.is_last(task) ? output.end : output.begin + pieces.before(task + 1);
    // A row that ends where a piece begins belongs to the piece before it.
    i64 node = pieces.number(task) ? lower_bound(start + 1, nodes.begin, nodes.end, Start(own.begin + 1)) : nodes.begin;

    i64 begin = own.begin;
    do {
      const i64 end = lesser(begin + places.length - 1, own.end);
      for (i64 entry : team.rounds(begin, end)) {
        const bool keep = entry < end && keeps(entry);
        i32 total, place = written + team.scan<i32>(keep, total);
        // The CPU also writes an unwanted entry, and then overwrites it, since the branch would be unpredictable.
        if (GPU_TEAMS ? keep : place < full) neighbors[place] = entries[entry] + node_shift;
        if (entry < end) place_of[entry - begin] = place;
        written += total;
      }
      if (team.leads()) place_of[end - begin] = written;
      team.sync();
      for (i32 n_ended = team.size(); n_ended == team.size(); node += n_ended) {
        const i64 mine = node + team.lane();
        const bool ends_here = mine < nodes.end && start[mine + 1] <= end;
        if (ends_here) row_end[mine + node_shift] = place_of[start[mine + 1] - begin];
        n_ended = team.sum<i32>(ends_here);
      }
      team.sync();
      begin = end;
    } while (begin < own.end);
  }
};
