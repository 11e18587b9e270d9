#include "learner/losses/sequence_loss.h"

#include "ATen/ATen.h"

namespace greenroom {
namespace {

constexpr double kSlope = 1e-3;

Tensor NStepTargets(const SequenceInputs& inputs, const SequenceOptions& options) {
  const at::NoGradGuard no_gradients;
  const auto windows = [&](const Tensor& x) {
    return x.unfold(0, options.n_step, 1).flatten(0, 1).t();
  };
  const Steps& all = inputs.steps;
  const Steps steps = {windows(all.rewards), windows(all.terminated), {}, windows(all.valid)};
  const NStepReturns returns = NStep(steps, options.gamma);
  // A window that reaches its episode's end bootstraps from the final observation.
  const Tensor lengths = steps.valid.cumprod(0).sum(0).to(at::kLong);
  const Tensor cells = at::arange(lengths.size(0), lengths.options()) + lengths * all.valid.size(1);
  const Tensor next = inputs.state_values.flatten().index_select(0, cells);
  const Tensor targets =
      at::addcmul(returns.rewards, returns.discounts, options.rescale ? Unscale(next) : next);
  return (options.rescale ? Rescale(targets) : targets).view_as(inputs.taken_values);
}

}  // namespace

Tensor Rescale(const Tensor& x) { return x.sign() * ((x.abs() + 1).sqrt() - 1) + kSlope * x; }

// The quadratic's root, in the form that loses no digits to a small slope.
Tensor Unscale(const Tensor& x) {
  const Tensor shifted = x.abs() + (1 + kSlope);
  return x.sign() * ((2 * shifted / (1 + (1 + 4 * kSlope * shifted).sqrt())).square() - 1);
}

SequenceResult SequenceLoss(const SequenceInputs& inputs, const SequenceOptions& options) {
  const int64_t rows = inputs.taken_values.size(0);
  CheckSameShape("SequenceLoss", 2, {inputs.steps.rewards, inputs.state_values.slice(0, 1)});
  CheckSameShape("SequenceLoss", 2,
                 {inputs.taken_values, inputs.state_values.slice(0, options.n_step)});
  const Tensor valid = inputs.steps.valid.narrow(0, 0, rows);
  const Tensor errors = valid * (NStepTargets(inputs, options) - inputs.taken_values);
  const Tensor sizes = errors.detach().abs();
  return {0.5 * (inputs.weights * errors.square()).mean(),
          at::lerp(sizes.sum(0) / valid.sum(0).clamp_min(1), sizes.amax(0),
                   options.max_priority_weight)};
}

}  // namespace greenroom
