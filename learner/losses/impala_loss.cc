#include "learner/losses/impala_loss.h"

#include "ATen/ATen.h"

namespace greenroom {

ImpalaResult ImpalaLoss(const ImpalaInputs& inputs, const VTraceOptions& vtrace,
                        const ImpalaWeights& weights, Form form) {
  const Tensor& valid = inputs.steps.valid;
  CheckSameShape("ImpalaLoss", 2,
                 {valid, inputs.behaviour_log_probs, inputs.log_probs, inputs.entropy});
  const Targets targets =
      VTrace(inputs.steps, inputs.values, inputs.next_values,
             inputs.log_probs.detach() - inputs.behaviour_log_probs, vtrace, form);
  const Tensor policy_loss = -(targets.advantages * inputs.log_probs).sum();
  const Tensor value_loss = 0.5 * (valid * (targets.returns - inputs.values).square()).sum();
  const Tensor entropy = (valid * inputs.entropy).sum();
  const Tensor total =
      weights.policy * policy_loss + weights.baseline * value_loss - weights.entropy * entropy;

  const Tensor count = valid.sum().clamp_min(1);
  return {total / valid.size(1), targets.returns, policy_loss.detach() / count,
          value_loss.detach() / count, entropy.detach() / count};
}

}  // namespace greenroom
