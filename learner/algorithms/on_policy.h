// What the updates that learn from fresh chunks share: one network, its optimiser, and the
// normalisers.
#pragma once

#include <optional>

#include "learner/algorithms/actor_critic_plan.h"
#include "learner/algorithms/feature_maker.h"
#include "learner/algorithms/memory.h"
#include "learner/losses/returns.h"
#include "learner/nn/adam.h"
#include "learner/nn/running_moments.h"

namespace greenroom {

class OnPolicyAgent {
 public:
  OnPolicyAgent(Workshop& workshop, const ActorCriticOptions& options);

  const Network& network() const { return network_; }
  // The name of the value that the network's last layers take.
  std::string trunk() const {
    return memory_ ? NetworkBuilder::kMemory : NetworkBuilder::kFeatures;
  }

  // Sets the scheduled numbers for the batch to come.
  void FollowSchedules(int64_t env_steps);
  const Tensor& entropy_weight() const { return entropy_weight_; }

  // The observations as the first learned layers take them, each [(T + 1) · B, ...].
  // Any kCriticState comes last, and rides at the end of the features and the trunk.
  Tensors Inputs(const TensorMap& batch) const { return features_.Make(batch); }

  // Rows of those as one vector each, [N, features]. Gradients reach the images' stacks.
  Tensor Encode(const Tensors& inputs) const { return encoder_(inputs)[0]; }

  // The trunk: the `features` of whole rows, [rows · B, ...], once they have passed through the
  // memory, if there is one. `state` [B, ...] is that of the first row.
  Tensor Remember(const Tensor& features, const Tensor& state, const Tensor& valid) const;
  bool remembers() const { return memory_.has_value(); }
  Tensor FirstState(const TensorMap& batch) const {
    return memory_ ? batch.at(kState)[0] : Tensor();
  }

  // Both of those.
  Tensor Trunk(const Tensors& inputs, const Tensor& state, const Tensor& valid) const {
    return Remember(Encode(inputs), state, valid);
  }
  // The same with no gradient. Images go `batch_size` at a time, since a convolution's results are
  // far larger than they are.
  Tensor TrunkOfInputs(const Tensors& inputs, const Tensor& state, const Tensor& valid,
                       int64_t batch_size) const;

  // The action masks, [(T + 1) · B, ...], or nothing; and those of the first T rows.
  Tensors AllMasks(const TensorMap& batch) const { return features_.Masks(batch); }
  Tensors Masks(const TensorMap& batch) const {
    return Narrow(AllMasks(batch), 0, batch.at(kValid).numel());
  }

  // Each leaf of the action, [T · B, ...].
  Tensors Actions(const TensorMap& batch) const;

  // The batch's flags, and its rewards as they are learned from. Updates the reward normaliser.
  Steps PrepareSteps(const TensorMap& batch);
  // The normaliser's factor [1], or nothing if there is none; and raw rewards, scaled and clipped.
  Tensor RewardScale() const;
  Tensor LearnedRewards(Tensor rewards) const;

  // One optimiser step.
  void Minimize(const Tensor& loss);

  // Notes how much of the returns' variance the values explain.
  void ReportFit(const Tensor& values, const Tensor& returns, const Tensor& valid);

  bool normalizes_observations() const { return features_.normalizes(); }

  // Comes after learning, so that the learner sees a batch as its actors did.
  void UpdateObservationStatistics(const TensorMap& batch) {
    features_.UpdateStatistics(batch, batch.at(kValid));
  }

  TensorMap State() const;

 protected:
  // The trunk as the network takes it: its own part, and then any kCriticState.
  std::vector<std::string> TrunkNames() const;
  Tensors SplitTrunk(const Tensor& trunk) const;

  Workshop& workshop_;

 private:
  const ActorCriticOptions& options_;
  const Network& network_;
  FeatureMaker features_;
  Function encoder_;
  std::optional<Memory> memory_;
  Adam adam_;
  Tensor learning_rate_;
  Tensor entropy_weight_;
  // With a warm-up: 1 for each weight of the policy's, and how much of its step is taken back.
  Tensor of_policy_;
  Tensor held_back_;
  std::optional<RunningMoments> return_moments_;
  const int64_t critic_state_ = workshop_.plan.policy.spec.critic_state;
};

}  // namespace greenroom
