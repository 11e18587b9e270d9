#include "common/core/random.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

namespace greenroom {
namespace {

// One step of SplitMix64.
uint64_t Scramble(uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

}  // namespace

uint64_t DeriveSeed(std::initializer_list<uint64_t> parts) {
  uint64_t seed = 0;
  for (const uint64_t part : parts) seed = Scramble(Scramble(seed) + part);
  return seed;
}

uint64_t UniqueId() {
  std::random_device device;
  return (uint64_t{device()} << 32) | device() | 1;
}

Random::Random(uint64_t seed) {
  for (uint64_t& word : state_) word = seed = Scramble(seed);
}

// Marsaglia's polar method. Its second value is dropped, so that the four words are all the state.
double Random::Normal() {
  while (true) {
    const double x = Uniform(-1, 1);
    const double y = Uniform(-1, 1);
    const double square = x * x + y * y;
    if (square < 1 && square > 0) return x * std::sqrt(-2 * std::log(square) / square);
  }
}

void Random::Shuffle(std::span<int64_t> values) {
  for (int64_t i = std::ssize(values) - 1; i > 0; --i) std::swap(values[i], values[Below(i + 1)]);
}

Column SaveRandom(std::span<const Random> generators) {
  Column state({DType::kInt64, {std::ssize(generators), 4}});
  auto word = state.As<int64_t>().begin();
  for (const Random& random : generators) word = std::ranges::copy(random.state_, word).out;
  return state;
}

void RestoreRandom(const Column& state, std::span<Random> generators) {
  CHECK(state.type() == SaveRandom(generators).type());
  auto word = state.As<int64_t>().begin();
  for (Random& random : generators) word = std::ranges::copy_n(word, 4, random.state_.begin()).in;
}

}  // namespace greenroom
