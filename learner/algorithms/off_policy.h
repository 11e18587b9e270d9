// What the updates of the off-policy algorithms share.
#pragma once

#include <map>
#include <string>

#include "learner/algorithms/feature_maker.h"
#include "learner/algorithms/off_policy_plan.h"
#include "learner/nn/adam.h"

namespace greenroom {

// Each has one row for each item.
struct Transitions {
  Tensor features;  // From the critic's encoder, which their gradient reaches.
  Tensor actions;   // int64 [N], or [N, width]
  NStepReturns returns;
  Tensor next_features;  // From the target's encoder.
  Tensor weights;
  Tensors next_inputs;  // What an encoder takes.
  // One each, if the environment has them.
  Tensors masks;
  Tensors next_masks;
};

// An optimiser for each network that learns, and the target networks.
class TableUpdate : public Update {
 public:
  TensorMap State() const override;

 protected:
  // `rates` names the networks that learn. Each must outlive the update.
  TableUpdate(Workshop& workshop, const std::map<std::string, const Schedule*>& rates);

  // Sets the scheduled numbers for a draw, and returns its flags and its rewards as they are
  // learned from.
  Steps Begin(const TensorMap& batch, int64_t env_steps);

  // One optimiser step of `network`, reported as its loss.
  void Minimize(const std::string& network, const Tensor& loss);

  int64_t steps_taken() const { return *steps_.data_ptr<int64_t>(); }
  // Counts a minibatch, and moves the targets if it is time.
  void EndStep();

  Workshop& workshop_;
  const OffPolicyAlgorithm& shared_options_;
  FeatureMaker features_;
  Function encoder_ = features_.Encoder(kCritic, Network::Weights::kLearned);
  Function target_encoder_ = features_.Encoder("target_critic", Network::Weights::kFrozen);

 private:
  struct Optimizer {
    Adam adam;
    const Schedule& schedule;
    Tensor rate;
    std::string loss_name;
    std::string norm_name;
  };

  void MoveTargets(double rate);

  std::map<std::string, Optimizer> optimizers_;
  Tensor steps_;  // On the host, whose control flow it steers.
};

// Learns from minibatches of n-step transitions.
class OffPolicyUpdate : public TableUpdate {
 public:
  Result Learn(const TensorMap& batch, int64_t env_steps) final;

 protected:
  OffPolicyUpdate(Workshop& workshop, const std::map<std::string, const Schedule*>& rates);

  // Sees each draw whole, before its minibatches, and so without features.
  virtual void Prepare(const Transitions& /*all*/) {}

  // Learns from one minibatch, the `count`-th of the run, and returns each item's error.
  virtual Tensor Step(const Transitions& minibatch, int64_t count) = 0;

  // One step of two critics' `values` [N, 1] towards the same targets. Returns the first's errors.
  Tensor FitTwinCritics(const Transitions& minibatch, const Tensors& values,
                        const Tensor& next_values);

  // A function of the features, and for a critic of an action or a mask too. A target's weights are
  // frozen.
  Function Compile(const std::string& network, const std::vector<std::string>& outputs,
                   Network::Weights weights = Network::Weights::kLearned) const;

  // The next features as the learned networks see them, with no gradient.
  Tensor LearnedNextFeatures(const Transitions& minibatch) const {
    return frozen_encoder_(minibatch.next_inputs)[0];
  }

 private:
  void LendEncoderToActor();

  Function frozen_encoder_ = features_.Encoder(kCritic, Network::Weights::kFrozen);
};

}  // namespace greenroom
