#pragma once

#include <algorithm>
#include <cstdint>

namespace greenroom {

// A number that moves in a straight line from `start` to `end` over a run's first `steps` steps.
struct Schedule {
  static constexpr Schedule Constant(double value) { return {value, value}; }

  double At(int64_t step) const {
    if (steps == 0) return start;
    return start +
           (end - start) * std::min(1.0, static_cast<double>(step) / static_cast<double>(steps));
  }

  double start = 0;
  double end = 0;
  int64_t steps = 0;  // 0 for a constant, and until the config fills in the run's length.
};

}  // namespace greenroom
