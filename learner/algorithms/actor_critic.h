// What the updates of PPO, IMPALA and A3C share: a network that ends in a policy and a value.
#pragma once

#include "learner/algorithms/on_policy.h"
#include "learner/losses/distribution.h"

namespace greenroom {

// Of whole actions, whose leaves are independent. `policy` has each head's parameters in turn.
ActionStatistics EvaluateHeads(const Workshop& workshop, const Tensors& policy,
                               const Tensors& actions, const Tensors& old_policy = {});

class ActorCritic : public OnPolicyAgent {
 public:
  struct Output {
    Tensors policy;  // Each head's parameters in turn, each [N, width].
    Tensor values;   // [N]
  };

  ActorCritic(Workshop& workshop, const ActorCriticOptions& options);

  // Both take the trunk. Values has no gradient.
  Output Forward(const Tensor& features, const Tensors& masks = {}) const;
  Tensor Values(const Tensor& features) const;
  Tensor ValuesOfInputs(const Tensors& inputs, const Tensor& state, const Tensor& valid,
                        int64_t batch_size) const {
    return Values(TrunkOfInputs(inputs, state, valid, batch_size));
  }
  ActionStatistics Evaluate(const Tensors& policy, const Tensors& actions,
                            const Tensors& old_policy = {}) const {
    return EvaluateHeads(workshop_, policy, actions, old_policy);
  }

  // [N]: LogBarrier, over each element of each discrete leaf.
  Tensor Barrier(const Tensors& policy) const;

  // The present network's view of a whole batch. Each is [T, B].
  struct Rollout {
    Tensor log_probs;
    Tensor entropy;
    Tensor values;
    Tensor next_values;  // With no gradient.
  };
  Rollout Replay(const TensorMap& batch, const Steps& steps) const;

 private:
  Function forward_;
  Function values_;
};

}  // namespace greenroom
