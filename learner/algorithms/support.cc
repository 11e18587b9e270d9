#include "learner/algorithms/support.h"

#include "ATen/ATen.h"

#include "learner/algorithms/unit.h"

namespace greenroom {

Support::Support(Workshop& workshop, const SupportOptions& options)
    : workshop_(workshop),
      options_(options),
      copies_(CopiesOf(workshop, kSupport)),
      bounds_(workshop.Scalar(0).repeat({2})) {}

void Support::Cover(const NStepReturns& returns) {
  const Tensor own = returns.rewards / (1 - returns.discounts);
  const Tensor fixed_points =
      workshop_.collective.size() > 1 ? workshop_.collective.Gather(own) : own;
  Tensor low = options_.v_min ? workshop_.Scalar(*options_.v_min)
                              : at::minimum(bounds_[0], fixed_points.min());
  Tensor high = options_.v_max ? workshop_.Scalar(*options_.v_max)
                               : at::maximum(bounds_[1], fixed_points.max());
  bounds_.copy_(at::stack({low, high}));
  // Atoms must differ, even before any reward has.
  const Tensor size = (options_.v_max ? high : low).abs();
  const Tensor least_width = 1e-3 * (size + (high <= low) * (size == 0));
  if (!options_.v_max) {
    high = at::maximum(high, low + least_width);
  } else if (!options_.v_min) {
    low = at::minimum(low, high - least_width);
  }
  const Tensor atoms = at::lerp(low, high, at::linspace(0, 1, options_.atoms, low.options()));
  for (const Tensor& copy : copies_) copy.copy_(atoms);
  workshop_.metrics.Add("v_min", low);
  workshop_.metrics.Add("v_max", high);
}

}  // namespace greenroom
