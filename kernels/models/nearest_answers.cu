// Maps each score to the answer at the nearest training value of its own segment.
// A task is a run of scores, whatever segments they are in, so segments of any size share out evenly.
#include "models/forest.cuh"

struct NearestAnswers {
  const i64* group_start;
  const double* value;
  const double* answer;
  double tolerance;
  const i64* start;
  i64 n_segments;
  i64 per_task;
  const double* scores;
  double* mapped;

  TEAM_FN double answer_to(double score, i64 group, i64 end) const {
    if (group == end) return 0.5;
    for (i64 length = end - group; length > 1;) {  // Find the last value that is not below the score.
      const i64 half = length >> 1;
      group += value[group + half] >= score ? half : 0;
      length -= half;
    }
    const i64 next = lesser(group + 1, end - 1);
    return answer[nearer_to_higher(score, value[group], value[next], tolerance) ? group : next];
  }

  TEAM_FN void run(Team& team, i64 task) const {
    const i64 first = task * per_task;
    i64 segment = lower_bound(start, i64(0), n_segments, first + 1) - 1;
    for (i64 i : team.each(first, lesser(first + per_task, start[n_segments]))) {
      while (i >= start[segment + 1]) segment++;
      mapped[i] = answer_to(scores[i], group_start[segment], group_start[segment + 1]);
    }
  }
};
KERNEL(NearestAnswers)
