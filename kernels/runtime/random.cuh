// Counter-based random numbers: a value depends only on (stream, item), so any lane of any device draws the
// same one. gpulink/evaluation/random.py makes the streams and has the same function as random_bits.
#pragma once
#include "runtime/team.cuh"

// Returns the item-th output of SplitMix64 (Steele, Lea & Flood 2014) started at `stream`.
TEAM_FN u64 random_bits(u64 stream, u64 item) {
  u64 bits = stream + (item + 1) * 0x9E3779B97F4A7C15ull;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ull;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBull;
  return bits ^ (bits >> 31);
}

// Uniform on [0, n), for n below 2^32.
TEAM_FN u32 random_below(u64 stream, u64 item, u32 n) { return u32(((random_bits(stream, item) >> 32) * n) >> 32); }

// A random order of 0 .. n - 1 that is never stored: its first items are a sample without replacement.
// It is a Feistel network on rows x 2^bits numbers, applied again in the rare case that it gives n or more.
class Shuffle {
  static constexpr int PASSES = 3;     // of two rounds each
  static constexpr int LEAST_BITS = 5;  // Narrower halves would leave pairs of items correlated.
  u64 stream, n, rows;
  int bits;

  TEAM_FN u64 row_noise(u64 column, int pass) const {
    return (random_bits(stream, 8 * column + pass) >> 32) * rows >> 32;
  }
  TEAM_FN u64 column_noise(u64 row, int pass) const { return random_bits(stream, 8 * row + 4 + pass) >> (64 - bits); }
  TEAM_FN u64 wrapped(u64 row) const { return lesser(row, row - rows); }  // row - rows is huge if negative

  TEAM_FN u64 forward(u64 number) const {
    u64 row = number >> bits, column = number - (row << bits);
    for (int pass = 0; pass < PASSES; pass++) {
      row = wrapped(row + row_noise(column, pass));
      column ^= column_noise(row, pass);
    }
    return (row << bits) + column;
  }

  TEAM_FN u64 backward(u64 number) const {
    u64 row = number >> bits, column = number - (row << bits);
    for (int pass = PASSES - 1; pass >= 0; pass--) {
      column ^= column_noise(row, pass);
      row = wrapped(row + rows - row_noise(column, pass));
    }
    return (row << bits) + column;
  }

  template <bool Inverse> TEAM_FN u64 step(u64 number) const { return Inverse ? backward(number) : forward(number); }

 public:
  TEAM_FN Shuffle(u64 stream, i64 n) : stream(stream), n(n) {
    bits = greater((highest_bit(n | 1) + 1) / 2, int(LEAST_BITS));
    rows = greater<u64>((n >> bits) + 1, 1 << LEAST_BITS);
  }

  // out[i] is the item at position first + i; or, if Inverse, the position of item first + i. Both must be
  // below n. Each lane writes its own team.each(0, count).
  template <bool Inverse = false, class T> TEAM_FN void write(Team& team, i64 first, i64 count, T* out) const {
    write_each<Inverse>(team, count, out, [first](i64 i) { return first + i; });
  }

  // The same for the numbers number_at(i). The first loop has no branch, and vectorises.
  template <bool Inverse, class T, class NumberAt>
  TEAM_FN void write_each(Team& team, i64 count, T* out, NumberAt number_at) const {
    const Shuffle copy = *this;  // The compiler knows that no store to `out` changes a local copy.
    for (i64 i : team.each(0, count)) out[i] = copy.step<Inverse>(number_at(i));
    for (i64 i : team.each(0, count))
      while (u64(out[i]) >= n) out[i] = step<Inverse>(out[i]);
  }
};
