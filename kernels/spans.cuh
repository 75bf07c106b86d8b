// How a team's lanes spread over many runs of positions, such as rows, whose lengths differ widely.
#pragma once

#include "team.cuh"

// Hands out consecutive arrays.
struct Memory {
  char* next;
  template <class T> TEAM_FN T* take(i64 count) {
    T* array = (T*)next;
    next += (count * i64(sizeof(T)) + 15) & -16;
    return array;
  }
};

// Consecutive positions, and what a visit to each of them is given.
struct Span {
  i32 first = 0, length = 0;
  i64 weight = 0;
};

#if GPU_TEAMS
// visit(span_of(i).weight, position) for each position of each span_of(i), for i in a range.
class Spans {
 public:
  TEAM_FN Spans(const Team& team, Memory& on_chip) : spans_(on_chip.take<Span>(team.size())) {}

  // The lanes deal out the positions of many spans at once: short spans leave none idle, and long ones hold up none.
  template <class SpanOf, class Visit>
  TEAM_FN void visit(const Team& team, i32 begin, i32 end, SpanOf span_of, Visit visit) const {
    for (i32 i : team.rounds(begin, end)) {
      const Span span = i < end ? span_of(i) : Span{};
      i32 total;
      const i32 before = team.scan(span.length, total);
      if (total == 0) continue;
      spans_[team.lane()] = {span.first - before, before, span.weight};
      team.sync();
      for (i32 place = team.lane(); place < total; place += team.size()) {
        i32 found = 0;
#pragma unroll
        for (i32 step = team.size() / 2; step > 0; step /= 2) found += spans_[found + step].length <= place ? step : 0;
        visit(spans_[found].weight, spans_[found].first + place);
      }
      team.sync();
    }
  }

 private:
  Span* spans_;  // with running totals in place of lengths
};
#endif
