#include "learner/losses/ppo_loss.h"

#include <cmath>

#include "ATen/ATen.h"

#include "learner/nn/fused/node.h"

namespace greenroom {
namespace {

PpoResult Plain(const PpoInputs& in, const PpoWeights& weights) {
  const Tensor log_ratio = in.valid * (in.policy.log_prob - in.old_log_probs);
  const Tensor ratio = log_ratio.exp();
  const Tensor clipped_ratio = ratio.clamp(1 - weights.clip, 1 + weights.clip);
  const Tensor surrogate = at::minimum(ratio * in.advantages, clipped_ratio * in.advantages);

  const Tensor value_error = ValueErrors(in.values, in.old_values, in.returns, weights.value_clip);

  const auto mean = [&](const Tensor& values) { return MaskedMean(values, in.valid, in.count); };
  const Tensor kl = mean(in.policy.kl);
  const Tensor policy_loss = -mean(surrogate);
  const Tensor value_loss = mean(value_error);
  const Tensor entropy = mean(in.policy.entropy);
  const Tensor loss = weights.policy * policy_loss + weights.kl * kl + weights.value * value_loss -
                      weights.entropy * entropy;

  const at::NoGradGuard no_gradients;
  return {loss, at::stack({kl, policy_loss, value_loss, entropy, mean(0.5 * log_ratio.square()),
                           mean(ratio != clipped_ratio)})};
}

PpoResult Fused(const PpoInputs& inputs, const PpoWeights& weights) {
  const int64_t rows = inputs.valid.size(0);
  const at::Device device = inputs.valid.device();
  const auto& [log_probs, entropies, kls] = inputs.policy;
  const Tensors variables = {log_probs, entropies, kls, inputs.values};
  const Tensor slopes = NewFloats({std::ssize(variables), rows}, device);
  const Tensor share = NewFloats({}, device);
  PpoResult result = {NewFloats({}, device), NewFloats({std::ssize(PpoResult::kNames)}, device)};
  KernelInputs in;
  Launch(
      kernels::PpoLoss{
          .rows = rows,
          .valid = in(inputs.valid),
          .old_log_probs = in(inputs.old_log_probs),
          .old_values = in(inputs.old_values),
          .advantages = in(inputs.advantages),
          .returns = in(inputs.returns),
          .log_probs = in(log_probs),
          .entropies = in(entropies),
          .kls = in(kls),
          .values = in(inputs.values),
          .count = in(inputs.count),
          .clip = in(weights.clip),
          .entropy_weight = in(weights.entropy),
          .kl_weight = in(weights.kl),
          .value_clip = weights.value_clip > 0 ? static_cast<float>(weights.value_clip) : INFINITY,
          .policy_weight = static_cast<float>(weights.policy),
          .value_weight = static_cast<float>(weights.value),
          .slopes = Out(slopes),
          .share = Out(share),
          .means = Out(result.statistics),
          .loss = Out(result.loss)},
      rows, device);
  AttachBackward("FusedPpoLoss", variables, {result.loss}, ScaleSlopes(variables, slopes, share));
  return result;
}

}  // namespace

Tensor ValueErrors(const Tensor& values, const Tensor& old_values, const Tensor& returns,
                   double clip) {
  Tensor errors = (values - returns).square();
  if (clip == 0) return errors;
  return at::maximum(errors,
                     (old_values + (values - old_values).clamp(-clip, clip) - returns).square());
}

PpoResult PpoLoss(const PpoInputs& inputs, const PpoWeights& weights, Form form) {
  CheckSameShape(
      "PpoLoss", 1,
      {inputs.valid, inputs.old_log_probs, inputs.old_values, inputs.advantages, inputs.returns,
       inputs.policy.log_prob, inputs.policy.entropy, inputs.policy.kl, inputs.values});
  return form == Form::kFused ? Fused(inputs, weights) : Plain(inputs, weights);
}

}  // namespace greenroom
