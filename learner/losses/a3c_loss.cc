#include "learner/losses/a3c_loss.h"

#include "ATen/ATen.h"

#include "learner/losses/ppo_loss.h"

namespace greenroom {

A3cResult A3cLoss(const A3cInputs& inputs, const A3cWeights& weights) {
  CheckSameShape("A3cLoss", inputs.valid.dim(),
                 {inputs.valid, inputs.advantages, inputs.returns, inputs.old_values,
                  inputs.log_probs, inputs.entropy, inputs.values});
  const auto mean = [&](const Tensor& values) {
    return MaskedMean(values, inputs.valid, inputs.count);
  };
  const Tensor policy_loss = -mean(inputs.log_probs * inputs.advantages);
  const Tensor value_loss =
      mean(ValueErrors(inputs.values, inputs.old_values, inputs.returns, weights.value_clip));
  const Tensor entropy = mean(inputs.entropy);
  return {weights.policy * policy_loss + weights.value * value_loss - weights.entropy * entropy,
          policy_loss, value_loss, entropy};
}

}  // namespace greenroom
