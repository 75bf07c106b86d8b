// A hub's values, spread over an array by node, for sums with values on the CPU. A node outside the hub's row has
// zeros, which make its term 0. So a pass over the other row has no branch, however many of its entries are hits.
#pragma once

#include "pairs/common_sums.cuh"

template <int kCombine> struct HubValues {
  // A product needs only the value times the factor, and then twice as many nodes fit the cache.
  struct Cell {
    double parts[kCombine == kProduct ? 1 : 2];
  };

  Rows rows;
  Row row;
  const double* factors;
  Cell* cells;  // by node

  TEAM_FN void mark(Team&) const {
    UNROLL_4
    for (i64 entry = row.begin; entry < row.end; ++entry) {
      const i32 node = rows.neighbors[entry];
      const double value = rows.values[entry], factor = factors ? factors[node] : 1;
      if constexpr (kCombine == kProduct) cells[node] = {value * factor};
      else cells[node] = {value, factor};
    }
  }

  TEAM_FN void unmark(Team&) const {
    UNROLL_4
    for (i64 entry = row.begin; entry < row.end; ++entry) cells[rows.neighbors[entry]] = {};
  }

  TEAM_FN double term(const Rows& other, i64 entry) const {
    const double* parts = cells[other.neighbors[entry]].parts;
    const double value = other.values[entry];
    if constexpr (kCombine == kProduct) return parts[0] * value;
    else return (kCombine == kSum ? parts[0] + value : lesser(parts[0], value)) * parts[1];
  }

  // This adds in blocks, as sum_over does. Four running sums are faster than one, and than a vector gather.
  TEAM_FN double sum_with(const Rows& other, Row shorter) const {
    double total = 0;
    for (i64 entry = shorter.begin; entry < shorter.end;) {
      const i64 stop = lesser<i64>(entry + 2048, shorter.end);
      double sums[4] = {};
      for (; entry + 4 <= stop; entry += 4)
        for (int i = 0; i < 4; ++i) sums[i] += term(other, entry + i);
      for (; entry < stop; ++entry) sums[0] += term(other, entry);
      total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    return total;
  }
};
