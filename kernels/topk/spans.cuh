// How a team's lanes spread over many runs of positions, such as rows, whose lengths differ widely.
#pragma once

#include "runtime/carver.cuh"

// Consecutive positions, and what a visit to each of them is given.
struct Span {
  i32 first = 0, length = 0;
  i64 weight = 0;
};

#if GPU_TEAMS
// Lays many spans end to end, for the lanes to deal out their positions: then short spans leave no lane idle,
// and long ones hold up none.
class Spans {
 public:
  TEAM_FN Spans(const Team& team, Carver& on_chip) : spans_(on_chip.take<Span>(team.size())) {}

  // body(number of positions), for a span_of(i) from each lane at a time.
  template <class SpanOf, class Body>
  TEAM_FN void each_round(const Team& team, i32 begin, i32 end, SpanOf span_of, Body body) const {
    for (i32 i : team.rounds(begin, end)) {
      const Span span = i < end ? span_of(i) : Span{};
      i32 total;
      const i32 before = team.scan(span.length, total);
      if (total == 0) continue;
      spans_[team.lane()] = {span.first - before, before, span.weight};
      team.sync();
      body(total);
      team.sync();
    }
  }

  // The round's position of this number, as a span of one.
  TEAM_FN Span position(const Team& team, i32 number) const {
    i32 found = 0;
#pragma unroll
    for (i32 step = team.size() / 2; step > 0; step /= 2) found += spans_[found + step].length <= number ? step : 0;
    return {spans_[found].first + number, 1, spans_[found].weight};
  }

 private:
  Span* spans_;  // with running totals in place of lengths
};
#endif
