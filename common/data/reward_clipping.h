#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

namespace greenroom {

// `mode` is "none", "clamp_one" or "soft_asymmetric". An actor clips a double, and the learner a
// Tensor.
template <typename Number>
Number ClipReward(const Number& reward, std::string_view mode) {
  using std::clamp, std::fmax, std::tanh;
  if (mode == "none") return reward;
  if (mode == "clamp_one") return clamp(reward, -1.0, 1.0);
  const Number squeezed = 5 * tanh(reward / 5);
  return fmax(squeezed, 0.3 * squeezed);  // A loss counts for less.
}

}  // namespace greenroom
