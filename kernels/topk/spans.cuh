// Balances the load of a team's lanes over many rows whose lengths differ widely.
#pragma once

#include "runtime/team.cuh"

// Consecutive positions in the adjacency, and the term that is added to the node at each of them.
struct Span {
  i32 first = 0, length = 0;
  i64 term = 0;
};
static_assert(sizeof(Span) == 16);

#if GPU_TEAMS
// Lays spans end to end and deals their positions out to the lanes. Short spans then leave no lane idle, and a
// long span does not keep the other lanes waiting.
class Spans {
 public:
  TEAM_FN explicit Spans(Span* one_per_lane) : spans_(one_per_lane) {}

  // In each round, takes one span_of(i) for each lane, and calls body with their total length.
  template <class SpanOf, class Body>
  TEAM_FN void each_round(const Team& team, i32 begin, i32 end, SpanOf span_of, Body body) const {
    for (i32 i : team.rounds(begin, end)) {
      const Span span = i < end ? span_of(i) : Span{};
      i32 total;
      const i32 before = team.scan(span.length, total);
      if (total == 0) continue;
      spans_[team.lane()] = {span.first - before, before, span.term};
      team.sync();
      body(total);
      team.sync();
    }
  }

  // Returns the position with this number in the current round, as a span of length 1.
  TEAM_FN Span position(const Team& team, i32 number) const {
    i32 found = 0;
#pragma unroll
    for (i32 step = team.size() / 2; step > 0; step /= 2) found += spans_[found + step].length <= number ? step : 0;
    return {spans_[found].first + number, 1, spans_[found].term};
  }

 private:
  Span* spans_;  // `length` holds the total length of the spans before.
};
#endif
