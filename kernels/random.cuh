// Counter-based random numbers: a value depends only on (stream, item), so any lane of any device draws the
// same one. gpulink/evaluation/random.py makes the streams and has the twin of random_bits.
#pragma once
#include "team.cuh"

// The item-th output of SplitMix64 (Steele, Lea & Flood 2014) started at `stream`.
TEAM_FN u64 random_bits(u64 stream, u64 item) {
  u64 bits = stream + (item + 1) * 0x9E3779B97F4A7C15ull;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ull;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBull;
  return bits ^ (bits >> 31);
}

// Uniform on [0, n), for n below 2^32.
TEAM_FN u32 random_below(u64 stream, u64 item, u32 n) { return u32(((random_bits(stream, item) >> 32) * n) >> 32); }

// A random order of 0 .. n - 1 that is never stored: at(0), at(1), ... is a sample without replacement.
// It is a Feistel network on the next power of two, applied again until the value falls below n.
class Shuffle {
  static constexpr int ROUNDS = 6;
  static constexpr int LEAST_BITS = 10;  // narrower halves would leave pairs of items correlated
  u64 stream, n;
  int low_bits, high_bits;

  // Each round adds noise made from one half to the other half, so it is its own inverse.
  TEAM_FN u64 round(u64 x, int r) const {
    const u64 low = x & ((1ull << low_bits) - 1), high = x >> low_bits;
    const u64 noise = random_bits(stream, (r & 1 ? high : low) * ROUNDS + r);
    return x ^ (r & 1 ? noise >> (64 - low_bits) : noise >> (64 - high_bits) << low_bits);
  }

 public:
  TEAM_FN Shuffle(u64 stream, i64 n) : stream(stream), n(n) {
    int bits = LEAST_BITS;
    while ((1ull << bits) < u64(n)) bits++;
    low_bits = bits / 2;
    high_bits = bits - low_bits;
  }

  TEAM_FN i64 at(i64 position) const {
    u64 x = position;
    do {
      for (int r = 0; r < ROUNDS; r++) x = round(x, r);
    } while (x >= n);
    return x;
  }

  TEAM_FN i64 position_of(i64 item) const {
    u64 x = item;
    do {
      for (int r = ROUNDS - 1; r >= 0; r--) x = round(x, r);
    } while (x >= n);
    return x;
  }
};
