#include "learner/losses/ppo_loss.h"

#include <cmath>
#include <numeric>

#include "ATen/ATen.h"

#include "learner/nn/fused_node.h"

namespace greenroom {
namespace {

PpoResult Plain(const PpoInputs& in, const PpoWeights& weights) {
  const Tensor log_ratio = in.valid * (in.policy.log_prob - in.old_log_probs);
  const Tensor ratio = log_ratio.exp();
  const Tensor clipped_ratio = ratio.clamp(1 - weights.clip, 1 + weights.clip);
  const Tensor surrogate = at::minimum(ratio * in.advantages, clipped_ratio * in.advantages);

  const Tensor value_error = ValueErrors(in.values, in.old_values, in.returns, weights.value_clip);

  const auto mean = [&](const Tensor& values) { return MaskedMean(values, in.valid); };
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

// One row's loss, and its derivative.
struct Term {
  float loss = 0;
  float slope = 0;
};

// The derivative is by the log-probability.
Term Surrogate(float ratio, float clipped_ratio, float advantage) {
  if (clipped_ratio * advantage < ratio * advantage) return {-clipped_ratio * advantage, 0};
  return {-ratio * advantage, -ratio * advantage};
}

Term ValueError(float value, float old_value, float target, float clip) {
  const float error = value - target;
  if (clip > 0 && std::abs(value - old_value) > clip) {
    const float clipped_error = old_value + std::copysign(clip, value - old_value) - target;
    if (std::abs(clipped_error) > std::abs(error)) return {clipped_error * clipped_error, 0};
  }
  return {error * error, 2 * error};
}

PpoResult Fused(const PpoInputs& in, const PpoWeights& weights) {
  const int64_t rows = in.valid.size(0);
  const Floats valid(in.valid);
  const Floats old_log_probs(in.old_log_probs);
  const Floats old_values(in.old_values);
  const Floats advantages(in.advantages);
  const Floats returns(in.returns);
  const Floats log_probs(in.policy.log_prob);
  const Floats entropies(in.policy.entropy);
  const Floats kls(in.policy.kl);
  const Floats values(in.values);
  const float clip = Floats(weights.clip)[0];
  const float entropy_weight = Floats(weights.entropy)[0];
  const float kl_weight = Floats(weights.kl)[0];
  const auto policy_weight = static_cast<float>(weights.policy);
  const auto value_weight = static_cast<float>(weights.value);
  const float share = 1 / std::max(1.0F, std::reduce(valid.data(), valid.data() + rows));

  const Tensors inputs = {in.policy.log_prob, in.policy.entropy, in.policy.kl, in.values};
  const Tensor derivatives = NewFloats({std::ssize(inputs), rows});
  auto* slopes = derivatives.data_ptr<float>();
  std::array<double, PpoResult::kNames.size()> means{};
  auto& [kl, policy_loss, value_loss, entropy, approx_kl, clip_fraction] = means;
  for (int64_t i = 0; i < rows; ++i) {
    const float weight = valid[i] * share;
    const float log_ratio = valid[i] * (log_probs[i] - old_log_probs[i]);
    const float ratio = std::exp(log_ratio);
    const float clipped_ratio = std::clamp(ratio, 1 - clip, 1 + clip);
    const Term surrogate = Surrogate(ratio, clipped_ratio, advantages[i]);
    const Term error =
        ValueError(values[i], old_values[i], returns[i], static_cast<float>(weights.value_clip));
    kl += weight * kls[i];
    policy_loss += weight * surrogate.loss;
    value_loss += weight * error.loss;
    entropy += weight * entropies[i];
    approx_kl += weight * 0.5 * log_ratio * log_ratio;
    clip_fraction += ratio != clipped_ratio ? weight : 0;
    slopes[i] = weight * policy_weight * surrogate.slope;
    slopes[rows + i] = -weight * entropy_weight;
    slopes[2 * rows + i] = weight * kl_weight;
    slopes[3 * rows + i] = weight * value_weight * error.slope;
  }

  PpoResult result = {NewFloats({}), NewFloats({std::ssize(means)})};
  std::ranges::copy(means, result.statistics.data_ptr<float>());
  *result.loss.data_ptr<float>() =
      static_cast<float>(policy_weight * policy_loss + kl_weight * kl + value_weight * value_loss -
                         entropy_weight * entropy);
  if (at::GradMode::is_enabled())
    AttachBackward("FusedPpoLoss", inputs, {result.loss}, ScaleRows(derivatives));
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
