#pragma once

#include <cmath>
#include <numbers>

#include "ATen/ATen.h"

#include "learner/nn/tensors.h"

namespace greenroom {

// Recorded actions under a Gaussian whose samples are clipped. One that lies on a bound says only
// that the sample was there or beyond (Tobin, 1958). Taken at its word, it would give a clone that
// falls short of the bound half the time.
class ClippedActions {
 public:
  // `mean` and `actions` are [N, width]. Each of `bounds` is 1, or infinite.
  ClippedActions(const Tensor& mean, const Tensor& log_std, const Tensor& actions,
                 const Tensor& bounds)
      : log_std_(log_std),
        on_bound_(actions.abs() >= bounds - kRounding),
        errors_((mean - actions) / log_std.exp()),
        beyond_(errors_ * actions.sign()) {}

  // [N]: what to add to the plain Gaussian's log-likelihood.
  Tensor Correction() const { return at::where(on_bound_, log_std_ - LogHazard(), 0).sum(1); }

  // [N, width]: the expected square of each sample's distance from the mean.
  Tensor Squares() const {
    return at::where(on_bound_, 1 - beyond_ * LogHazard().exp(), errors_.square()) *
           (2 * log_std_).exp();
  }

 private:
  static constexpr double kRounding = 1e-6;

  // The density at the bound, over the mass beyond it.
  Tensor LogHazard() const {
    return -0.5 * (beyond_.square() + std::log(2 * std::numbers::pi)) -
           at::special_log_ndtr(beyond_);
  }

  Tensor log_std_;
  Tensor on_bound_;
  Tensor errors_;  // In standard deviations, as is the next.
  Tensor beyond_;  // How far the mean lies past the action, away from 0.
};

}  // namespace greenroom
