// Random numbers that are the same on every platform. No generator is global.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "common/data/column.h"

namespace greenroom {

// What a stream of random numbers is for. The values are part of what a seed means: never renumber.
enum SeedPurpose : uint8_t {
  kSeedEnvironment = 1,
  kSeedActions = 2,
  kSeedWeights = 3,
  kSeedMinibatches = 4,
  kSeedEvaluation = 5,
  kSeedExploration = 6,
  kSeedWarmUp = 7,
  kSeedReplay = 8,
  kSeedOpponents = 9,
  kSeedHindsight = 10,
  kSeedDemonstrations = 11,
  kSeedHeldOut = 12,
};

// Hashes `parts` into a seed. Neighbouring inputs give unrelated seeds, in all 64 bits.
uint64_t DeriveSeed(std::initializer_list<uint64_t> parts);

// A number from the operating system, for names that must not repeat. Never 0.
uint64_t UniqueId();

// xoshiro256++ (Blackman and Vigna, 2019).
class Random {
 public:
  explicit Random(uint64_t seed = 0);

  uint64_t Bits() {
    auto& [a, b, c, d] = state_;
    const uint64_t result = std::rotl(a + d, 23) + a;
    const uint64_t shifted = b << 17;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  double Uniform() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }  // In [0, 1).
  double Uniform(double low, double high) { return low + (high - low) * Uniform(); }
  int64_t Below(int64_t bound) {
    return static_cast<int64_t>(Uniform(0, static_cast<double>(bound)));
  }
  double Normal();
  void Shuffle(std::span<int64_t> values);

 private:
  friend Column SaveRandom(std::span<const Random> generators);
  friend void RestoreRandom(const Column& state, std::span<Random> generators);

  std::array<uint64_t, 4> state_{};
};

// `state` must have the type that SaveRandom gives for as many generators.
Column SaveRandom(std::span<const Random> generators);
void RestoreRandom(const Column& state, std::span<Random> generators);

}  // namespace greenroom
