#include "learner/losses/returns.h"

#include "ATen/ATen.h"

#include "common/data/reward_clipping.h"
#include "learner/nn/fused/node.h"

namespace greenroom {
namespace {

// 1 where the next row belongs to the same episode.
Tensor Continues(const Steps& steps) {
  return steps.valid * (1 - steps.terminated) * (1 - steps.truncated);
}

Tensor TemporalDifference(const Steps& steps, const Tensor& values, const Tensor& next_values,
                          double gamma) {
  return steps.valid * (steps.rewards + gamma * (1 - steps.terminated) * next_values - values);
}

kernels::Trajectories TrajectoriesOf(const Steps& steps, double gamma, KernelInputs& in) {
  return {steps.valid.size(0), steps.valid.size(1),  static_cast<float>(gamma),
          in(steps.rewards),   in(steps.terminated), in(steps.truncated),
          in(steps.valid)};
}

Targets NewTargets(const Tensor& values) {
  return {NewFloats(values.sizes(), values.device()), NewFloats(values.sizes(), values.device())};
}

}  // namespace

Tensor TracedSum(const Tensor& terms, const Tensor& factors, Form form) {
  CheckSameShape("TracedSum", 2, {terms, factors});
  if (form == Form::kFused) {
    Tensor sums = NewFloats(terms.sizes(), terms.device());
    KernelInputs in;
    Launch(kernels::TracedSum{sums.size(0), sums.size(1), in(terms), in(factors), Out(sums)},
           sums.size(1), sums.device());
    return sums;
  }
  Tensor sums = terms.detach().clone(at::MemoryFormat::Contiguous);
  for (int64_t t = sums.size(0) - 2; t >= 0; --t)
    sums[t].addcmul_(factors[t].detach(), sums[t + 1]);
  return sums;
}

Targets Gae(const Steps& steps, const Tensor& values, const Tensor& next_values, double gamma,
            double lambda, Form form) {
  CheckSameShape(
      "Gae", 2,
      {steps.rewards, steps.terminated, steps.truncated, steps.valid, values, next_values});
  const at::NoGradGuard no_gradients;
  if (form == Form::kFused) {
    Targets targets = NewTargets(values);
    KernelInputs in;
    Launch(kernels::Gae{TrajectoriesOf(steps, gamma, in), static_cast<float>(lambda), in(values),
                        in(next_values), Out(targets.returns), Out(targets.advantages)},
           values.size(1), values.device());
    return targets;
  }
  const Tensor advantages = TracedSum(TemporalDifference(steps, values, next_values, gamma),
                                      gamma * lambda * Continues(steps), form);
  return {advantages + values, advantages};
}

Targets VTrace(const Steps& steps, const Tensor& values, const Tensor& next_values,
               const Tensor& log_rhos, const VTraceOptions& options, Form form) {
  CheckSameShape("VTrace", 2,
                 {steps.rewards, steps.terminated, steps.truncated, steps.valid, values,
                  next_values, log_rhos});
  const at::NoGradGuard no_gradients;
  if (form == Form::kFused) {
    Targets targets = NewTargets(values);
    KernelInputs in;
    Launch(kernels::VTrace{TrajectoriesOf(steps, options.gamma, in),
                           static_cast<float>(options.lambda), static_cast<float>(options.rho_clip),
                           static_cast<float>(options.c_clip),
                           static_cast<float>(options.policy_rho_clip), in(values), in(next_values),
                           in(log_rhos), Out(targets.returns), Out(targets.advantages)},
           values.size(1), values.device());
    return targets;
  }
  const Tensor rhos = log_rhos.exp();
  const Tensor continues = Continues(steps);
  const Tensor corrections =
      TracedSum(rhos.clamp_max(options.rho_clip) *
                    TemporalDifference(steps, values, next_values, options.gamma),
                options.gamma * options.lambda * rhos.clamp_max(options.c_clip) * continues, form);
  const Tensor returns = values + corrections;

  // The policy bootstraps from the next step's return, where the unroll and the episode have one.
  const int64_t last = values.size(0) - 1;
  const Tensor next_returns =
      at::where(continues > 0,
                at::cat({returns.narrow(0, 1, last), next_values.narrow(0, last, 1)}), next_values);
  return {returns, rhos.clamp_max(options.policy_rho_clip) *
                       TemporalDifference(steps, values, next_returns, options.gamma)};
}

NStepReturns NStep(const Steps& steps, double gamma, Form form) {
  CheckSameShape("NStep", 2, {steps.rewards, steps.terminated, steps.valid});
  if (form == Form::kFused) {
    const int64_t items = steps.valid.size(1);
    const at::Device device = steps.valid.device();
    NStepReturns returns = {NewFloats({items}, device), NewFloats({items}, device)};
    KernelInputs in;
    Launch(kernels::NStep{TrajectoriesOf(steps, gamma, in), Out(returns.rewards),
                          Out(returns.discounts)},
           items, device);
    return returns;
  }
  const Tensor counts = steps.valid.cumprod(0);
  const Tensor discounts = at::where(counts > 0, gamma * (1 - steps.terminated), 1).cumprod(0);
  const Tensor weights =
      at::cat({at::ones_like(discounts.slice(0, 0, 1)), discounts.slice(0, 0, -1)});
  return {(counts * weights * steps.rewards).sum(0), discounts[-1]};
}

Tensor ClipRewards(const Tensor& rewards, std::string_view mode) {
  TORCH_CHECK(mode == "none" || mode == "clamp_one" || mode == "soft_asymmetric",
              "unknown reward clipping ", mode);
  return ClipReward(rewards, mode);
}

}  // namespace greenroom
