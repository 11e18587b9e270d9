// Items that are just a number, for tests of tables.
#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "replay/replay.h"

namespace greenroom {

// The items first, first + 1, ..., one for each priority.
inline Chunk NumberedItems(uint64_t sequence, int64_t first, const std::vector<float>& priorities) {
  const Shape shape = {std::ssize(priorities), 1};
  Columns columns =
      Allocate({{"id", {DType::kInt64, shape}}, {kPriority, {DType::kFloat32, shape}}});
  std::iota(columns["id"].As<int64_t>().begin(), columns["id"].As<int64_t>().end(), first);
  std::ranges::copy(priorities, columns[kPriority].As<float>().begin());
  return {.actor_boot = 1, .sequence = sequence, .columns = std::move(columns)};
}

// Pearson's statistic for `ids` drawn with `probabilities`.
inline double ChiSquare(std::span<const int64_t> ids, const std::vector<double>& probabilities) {
  double statistic = 0;
  for (int64_t id = 0; id < std::ssize(probabilities); ++id) {
    const double expected = probabilities[id] * static_cast<double>(ids.size());
    statistic +=
        std::pow(static_cast<double>(std::ranges::count(ids, id)) - expected, 2) / expected;
  }
  return statistic;
}

}  // namespace greenroom
