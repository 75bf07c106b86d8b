// Lets several teams share a long segment of an array. `Pieces` in gpulink/device/segments.py launches such a kernel.
//
// Every segment is cut into the same number of equal pieces, and a task is one piece. If a piece depends on what the
// earlier ones hold, the kernel is launched twice: first each piece reports a count, and then it is told the sum of
// the counts before it. Segments that are not cut take only the second launch.
#pragma once
#include "runtime/team.cuh"

struct Range {
  i64 begin, end;
};

struct Pieces {
  i64 per_segment;
  i64* counts;        // per task; null except in the first of two launches
  const i64* totals;  // the running totals of those counts, in the second; null if the segments are not cut

  TEAM_FN bool are_cut() const { return per_segment > 1; }
  TEAM_FN i64 segment(i64 task) const { return task / per_segment; }
  TEAM_FN i64 number(i64 task) const { return task % per_segment; }
  TEAM_FN bool is_last(i64 task) const { return number(task) == per_segment - 1; }

  // Where the piece with this number starts, in a segment of this length.
  TEAM_FN i64 offset(i64 piece, i64 length) const { return length * lesser(piece, per_segment) / per_segment; }

  // The task's part of a segment that runs from `begin` to `end`.
  TEAM_FN Range of(i64 task, i64 begin, i64 end) const {
    return {begin + offset(number(task), end - begin), begin + offset(number(task) + 1, end - begin)};
  }

  // In the first launch, this reports the sum of amount(i) over the range and returns true: the task is then done.
  template <class Amount> TEAM_FN bool count(Team& team, i64 task, Range range, Amount amount) const {
    if (!counts) return false;
    i64 sum = 0;
    for (i64 i : team.each(range.begin, range.end)) sum += amount(i);
    sum = team.sum(sum);
    if (team.leads()) counts[task] = sum;
    return true;
  }

  // The sum of the counts of the earlier pieces of the task's segment.
  TEAM_FN i64 before(i64 task) const { return totals ? totals[task] - totals[task - number(task)] : 0; }
};
