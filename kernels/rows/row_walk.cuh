// Computes whole rows of a weighted sum over walks, for kWidth sources at once.
//
// A step multiplies the rows by F A. While the walks have reached few nodes, those nodes push their terms to their
// neighbours. Once they have reached many, every node pulls its sum from its neighbours, which writes far less.
// Either way one read of the adjacency serves all the sources.
//
// A node adds its terms in the order of its neighbours, whether they are pushed or pulled. So a score has the
// same bits on every device, and whichever sources it is computed with. Counts are exact below 2^53.
#pragma once

#include "rows/reached.cuh"
#include "rows/walk_sum.cuh"
#include "simd/columns.cuh"

// Each of the first four has kWidth values for each node.
struct RowMemory {
  Scratch<double> terms;
  Scratch<double> sums;
  Scratch<double> scores;
  Scratch<double> returning;
  Scratch<double> maxima;  // For each source, the greatest score in each chunk of the reached nodes.
  ReachedMemory reached;
};

constexpr i32 kChunk = 16;  // The nodes in a chunk.

template <int kWidth> class RowWalk {
  using Values = Columns<kWidth>;
  using Part = typename Values::Part;

  static constexpr i32 kPushCost = 2;  // Pushing a term takes about as long as pulling this many.
  static constexpr i32 kRowsAhead = 8;  // A push prefetches the row that is this far on.
  static constexpr i32 kShortRow = 32;  // Adding all of so short a row is quicker than searching it.
  static constexpr i32 kBlock = 2048;  // A running sum of more terms could err by the tie tolerance.

 public:
  static constexpr bool kEndsInOrder = kWidth > 1;  // Whether `nodes` still ascend after the last step.
  NodeSpan nodes;  // The nodes that the walks have reached. All others score 0.

  // There may be fewer than kWidth sources.
  TEAM_FN RowWalk(const Team& team, const Rows& graph, i32 n_nodes, const WalkSum& sum, const TargetFilter& filter,
                  const RowMemory& memory, const i32* sources, i32 n_sources)
      : team_(team), group_(team.group()), graph_(graph), n_nodes_(n_nodes), sum_(sum), filter_(filter),
        memory_(memory), sources_(sources), n_sources_(n_sources), reached_(team, memory.reached),
        terms_(memory.terms.of(team, i64(n_nodes) * kWidth)), sums_(memory.sums.of(team)),
        scores_(memory.scores.of(team)) {}

  TEAM_FN void run() {
    start();
    if (sum_.factors_around) count_returning_walks();
    for (i32 length = 2; length < sum_.longest; ++length) extend(sum_.weights[length - 2]);
    finish(sum_.weights[sum_.longest - 2]);
  }

  // A target that the source may not list has a score of 0 or less.
  TEAM_FN double score(i32 node, i32 column) const { return scores_[i64(node) * kWidth + column]; }
  TEAM_FN i32 n_chunks() const { return (nodes.size + kChunk - 1) / kChunk; }
  TEAM_FN double* maxima(i32 column) const { return memory_.maxima.of(team_) + column * (n_chunks() + kPack); }

  TEAM_FN void zero_scratch() const {
    team_.sync();
    clear(scores_, nodes);
    double* all_maxima = maxima(0);
    for (i32 i : team_.each(0, kWidth * (n_chunks() + kPack))) all_maxima[i] = 0;
    team_.sync();
    reached_.clear(nodes.nodes ? nodes.size : 0);
  }

 private:
  const Team& team_;
  const Group group_;
  const Rows graph_;
  const i32 n_nodes_;
  const WalkSum& sum_;
  const TargetFilter& filter_;
  const RowMemory& memory_;
  const i32* sources_;
  const i32 n_sources_;
  Reached reached_;
  double *terms_, *sums_, *scores_;  // `terms_` holds the walks so far, times the factors of their last nodes.
  i64 entries_;  // The entries in the rows of the nodes that have terms.
  bool pulls_ = false, adds_in_blocks_ = false;

  TEAM_FN Values at(const double* values, i32 node) const { return Values::at(group_, values, node); }
  TEAM_FN void clear(double* values, NodeSpan list) const {
    for (i32 i : team_.each_group(0, list.size)) Values{}.store(group_, values, list[i]);
  }
  template <class Value> TEAM_FN Values of_sources(Value value) const {
    return Values::from(group_, [&](i32 column) { return value(sources_[lesser(column, n_sources_ - 1)]); });
  }

  // Only the group's first lane counts them.
  TEAM_FN i32 entries_to_push(i32 node, Values terms) const {
    return terms.any_positive(group_) & group_.leads() ? graph_.degree(node) : 0;
  }

  // Takes the first link, and rules out each source's own neighbours and exclusions.
  TEAM_FN void start() {
    for (i32 column = 0; column < n_sources_; ++column) {
      const i32 source = sources_[column];
      const auto rule_out = [&](i32 node) { scores_[i64(node) * kWidth + column] = kUnlisted, reached_.add(node); };
      if (team_.leads()) rule_out(source);
      for (i32 entry : team_.each(graph_.start[source], graph_.start[source + 1])) {
        const i32 node = graph_.neighbors[entry];
        rule_out(node);
        terms_[i64(node) * kWidth + column] = sum_.factors[node];
      }
      if (!filter_.excluded.start) continue;
      team_.sync();
      for (i32 entry : team_.each(filter_.excluded.start[source], filter_.excluded.start[source + 1]))
        rule_out(filter_.excluded.neighbors[entry]);
    }
    nodes = reached_.list();
    i64 entries = 0;
    for (i32 i : team_.each_group(0, nodes.size)) entries += entries_to_push(nodes[i], at(terms_, nodes[i]));
    entries_ = team_.sum(entries);
  }

  // A walk of 4 links between unlinked nodes is a path a-u-b with a detour there and back, unless it is simple.
  // The detour starts at a, u or b. Those along a-u and u-b can each be read in two ways, and count once.
  TEAM_FN void count_returning_walks() {
    const double *factors = sum_.factors, *around = sum_.factors_around;
    const Values of_source = of_sources([&](i32 a) { return factors[a]; });
    const Values from_source = of_sources([&](i32 a) { return factors[a] * around[a]; });
    const auto term = [&](Values walks, i32 u, i32 b) {
      const double others = factors[b] * around[b] + factors[u] * (around[u] - factors[b]);
      return walks * (from_source - of_source * factors[u] + others);
    };
    spread(term);
    double* returning = memory_.returning.of(team_, i64(n_nodes_) * kWidth);
    for (i32 i : team_.each_group(0, nodes.size)) take_sum(nodes[i], term).store(group_, returning, nodes[i]);
    team_.sync();
  }

  TEAM_FN void extend(double weight) {
    const NodeSpan before = nodes;
    spread(unchanged());
    i64 entries = 0;
    for (i32 i : team_.each_group(0, nodes.size)) {
      const i32 node = nodes[i];
      const Values walks = take_sum(node, unchanged()), terms = walks * sum_.factors[node];
      if (weight != 0) with_walks(at(scores_, node), walks, weight).store(group_, scores_, node);
      terms.store(group_, sums_, node);
      if (!pulls_) entries += entries_to_push(node, terms);
    }
    entries_ = team_.sum(entries);
    team_.sync();
    clear(terms_, before);
    double* cleared = terms_;
    terms_ = sums_, sums_ = cleared;
    team_.sync();
  }

  // Takes the last link, and completes the scores and their maxima.
  TEAM_FN void finish(double weight) {
    const NodeSpan before = nodes;
    double* returning = memory_.returning.of(team_);
    const u8* roles = filter_.roles;
    const Values of_source = of_sources([&](i32 a) { return sum_.factors[a]; });
    // A source leaves its pairs with the nodes before this one to those nodes, if they are sources too.
    const auto first_target = [&](i32 a) { return !roles || roles[a] >= TargetFilter::kTarget ? a : 0; };
    const Values first_targets = of_sources(first_target);
    i32 first_of_any = filter_.each_pair_once ? n_nodes_ : 0;
    for (i32 i = 0; i < n_sources_; ++i) first_of_any = lesser(first_of_any, first_target(sources_[i]));
    if constexpr (kEndsInOrder) spread(unchanged());
    else spread_in_any_order(roles ? 0 : first_of_any);

    for (i32 chunk : team_.each_group(0, n_chunks())) {
      Values most{};
      for (i32 i = chunk * kChunk, end = lesser(i + kChunk, nodes.size); i < end; ++i) {
        const i32 node = nodes[i];
        const bool is_source = filter_.each_pair_once && (!roles || roles[node] & TargetFilter::kSource);
        const bool is_listed = (!roles || roles[node] >= TargetFilter::kTarget) && !(is_source && node < first_of_any);
        Values walks = is_listed || !pulls_ ? take_sum(node, unchanged()) : Values{};
        if (sum_.factors_around) walks = walks - at(returning, node), Values{}.store(group_, returning, node);
        Values score = is_listed ? with_walks(at(scores_, node), walks, weight) : Values{};
        score = sum_.with_ends(score, of_source, node);
        if (is_source)
          score = score.map([&](Part x, Part first) { return first > double(node) ? Part{} : x; }, first_targets);
        score.store(group_, scores_, node);
        most = most.max(score);
      }
      most.each(group_, [&](i32 column, double value) { maxima(column)[chunk] = value; });
    }
    team_.sync();
    clear(terms_, before);
  }

  TEAM_FN Values with_walks(Values score, Values walks, double weight) const {
    if (!sum_.shortest_only) return score + walks * weight;
    return score.map([&](Part x, Part count) { return (x == 0) & (count > 0) ? x + weight : x; }, walks);
  }

  TEAM_FN static auto unchanged() {
    return [](Values walks, i32, i32) { return walks; };
  }

  // Begins a step, in which each link from u to b adds term(u's terms, u, b) to b. `take_sum` completes it.
  template <class Term> TEAM_FN void spread(Term term) {
    adds_in_blocks_ = sum_.has_long_sums && nodes.size > kBlock;
    pulls_ |= kWidth > 1 && entries_ * kPushCost > i64(graph_.start[n_nodes_]) + n_nodes_;
    if (pulls_) {
      nodes = {nullptr, n_nodes_};
      return;
    }
    if (reached_.drops_summary(entries_)) push(term, [&](i32 node) { reached_.add_without_summary(node); });
    else push(term, [&](i32 node) { reached_.add(node); });
    nodes = reached_.list();
  }

  template <class Term, class Mark> TEAM_FN void push(Term term, Mark mark) const {
    each_row_with_terms([&](i32 from, Row row, Values walks) {
      for (i32 entry : team_.each_group(row.begin, row.end)) {
        const i32 to = graph_.neighbors[entry];
        (at(sums_, to) + term(walks, from, to)).store(group_, sums_, to);
        if (group_.leads()) mark(to);
      }
    });
  }

  // Does what `spread` does for the last step of one source, but lists each new node when its first term comes.
  // That is quicker, and no later step needs the nodes in order. It may leave out the nodes before `first`.
  TEAM_FN void spread_in_any_order(i32 first) {
    adds_in_blocks_ = sum_.has_long_sums && nodes.size > kBlock;
    double* sums = sums_;
    i32 *listed = nodes.nodes, size = nodes.size;
    for (i32 i : team_.each(0, size)) sums[listed[i]] = -0.0;  // Only a new node's sum has no bit set.
    team_.sync();
    each_row_with_terms([&](i32, Row row, Values walks) {
      const i32* neighbors = graph_.neighbors;
      if (first && row.size() > kShortRow) row.begin = lower_bound(neighbors, row.begin, row.end, first);
      for (i32 entry : team_.rounds(row.begin, row.end)) {
        const bool is_mine = !GPU_TEAMS || entry < row.end;
        const i32 to = is_mine ? neighbors[entry] : 0;
        const double before = is_mine ? sums[to] : 1;
        if (is_mine) sums[to] = before + walks.parts[0];
        const bool is_new = bits_of(before) == 0;
        i32 added;
        const i32 place = size + team_.scan(i32(is_new), added);
        if (is_new || !GPU_TEAMS) listed[place] = to;  // The CPU avoids a branch.
        size += added;
      }
    });
    nodes.size = size;
  }

  // Calls visit(node, its row, its terms) in node order, with a barrier after each.
  template <class Visit> TEAM_FN void each_row_with_terms(Visit visit) const {
    const i32 *listed = nodes.nodes, size = nodes.size;
    for (i32 i = 0; i < size; ++i) {
      prefetch(graph_.neighbors + graph_.start[listed[lesser(i + kRowsAhead, size - 1)]]);
      const Values walks = at(terms_, listed[i]);
      if (!walks.any_positive(group_)) continue;
      visit(listed[i], graph_.row(listed[i]), walks);
      team_.sync();
    }
  }

  // Returns the node's sum in this step, and leaves `sums_` zero there.
  template <class Term> TEAM_FN Values take_sum(i32 node, Term term) const {
    Values sum{};
    if (kWidth == 1 || !pulls_) sum = at(sums_, node), Values{}.store(group_, sums_, node);
    if (adds_in_blocks_ && graph_.degree(node) > kBlock) return pull_in_blocks(node, term);
    if (kWidth == 1 || !pulls_) return sum;
    const Row row = graph_.row(node);
    UNROLL_4
    for (i32 entry = row.begin; entry < row.end; ++entry) {
      const i32 from = graph_.neighbors[entry];
      sum = sum + term(at(terms_, from), from, node);
    }
    return sum;
  }

  // A block is kBlock terms that are not 0. So a sum with no more terms than that is the plain running sum,
  // and it makes no difference whether another source's terms have brought the node here.
  template <class Term> TEAM_FN Values pull_in_blocks(i32 node, Term term) const {
    Values total{}, block{}, count{};
    const Row row = graph_.row(node);
    for (i32 entry = row.begin; entry < row.end; ++entry) {
      const i32 from = graph_.neighbors[entry];
      const Values walks = at(terms_, from);
      block = block + term(walks, from, node);
      count = count.map([](Part n, Part x) { return x > 0 ? n + 1 : n; }, walks);
      const Values full = block.map([](Part x, Part n) { return n == double(kBlock) ? x : Part{}; }, count);
      count = count.map([](Part n) { return n == double(kBlock) ? Part{} : n; });
      total = total + full, block = block - full;
    }
    return total + block;
  }
};
