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
  auto Tie() {
    return std::tie(features, actions, returns, next_features, weights, next_inputs, masks,
                    next_masks, inputs);
  }

  Tensor features;  // From the critic's encoder, which their gradient reaches.
  Tensor actions;   // int64 [N], or [N, width]
  NStepReturns returns;
  Tensor next_features;  // From the target's encoder.
  Tensor weights;
  Tensors next_inputs;  // What an encoder takes.
  // One each, if the environment has them.
  Tensors masks;
  Tensors next_masks;
  Tensors inputs;
};

// Items of a table. Each is [rows, B, ...], and the last two have one row.
struct Sequences {
  auto Tie() { return std::tie(inputs, masks, steps, actions, states, weights); }

  Tensors inputs;
  Tensors masks;
  Steps steps;
  Tensor actions;
  Tensor states;  // At the first row.
  Tensor weights;
};

// Some rows of each, as [rows · B, ...].
Tensors Rows(const Tensors& tensors, int64_t begin, std::optional<int64_t> end = std::nullopt);

// An optimiser for each network that learns, and the target networks.
class TableUpdate : public Update {
 public:
  TensorMap State() const override;

 protected:
  // `rates` names the networks that learn. Each must outlive the update. `value_layers` make values
  // in the unit of rewards. Distributions have none, and learn from raw rewards.
  TableUpdate(Workshop& workshop, const std::map<std::string, const Schedule*>& rates,
              const std::vector<std::string>& value_layers);

  void FollowSchedules(int64_t env_steps);

  // A draw's flags, and its rewards as they are learned from. Their unit follows them.
  Steps PrepareSteps(const TensorMap& batch);

  const Tensor& reward_unit() const { return reward_unit_.value(); }
  // A value that was learned, or its error, in the task's own units.
  Tensor Raw(const Tensor& value) const { return divides_rewards_ ? value * reward_unit() : value; }

  // Counts a minibatch, and runs `body` as a step. The targets move with it, if it is time: each
  // with its network's Minimize, so the body must have read them by then.
  template <typename Body, typename... Arguments>
  Tensor RunMinibatch(std::string name, Body body, const Arguments&... arguments) {
    const bool moves = ++*steps_.data_ptr<int64_t>() % shared_options_.target_period == 0;
    if (moves) name += " and targets";
    const auto step = [&](const Arguments&... own) {
      if (moves) targets_to_move_ = targets_;
      Tensor errors = std::invoke(body, own...).detach();
      MoveTargets(std::exchange(targets_to_move_, {}), shared_options_.target_rate);
      return errors;
    };
    return workshop_.steps.Run(name, step, arguments...);
  }

  // Has `step` learn from each minibatch of a draw of sequences, and return their priorities.
  Result LearnSequences(const TensorMap& batch,
                        const std::function<Tensor(const Sequences&)>& step);

  // One optimiser step of `network`, reported as its loss.
  void Minimize(const std::string& network, const Tensor& loss);

  int64_t steps_taken() const { return *steps_.data_ptr<int64_t>(); }

  Workshop& workshop_;
  const OffPolicyAlgorithm& shared_options_;
  const int64_t minibatch_items_ = workshop_.Share(shared_options_.batch_size);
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

  Sequences UnpackSequences(const TensorMap& batch);
  void MoveTargets(const TensorMap& targets, double rate);

  RewardUnit reward_unit_;
  const bool divides_rewards_;
  std::map<std::string, Optimizer> optimizers_;
  TensorMap targets_;  // Their weights, by the name of the network that they follow.
  TensorMap targets_to_move_;
  Tensor steps_;  // On the host, whose control flow it steers.
};

// Learns from minibatches of n-step transitions.
class OffPolicyUpdate : public TableUpdate {
 public:
  Result Learn(const TensorMap& batch, int64_t env_steps) override;

 protected:
  OffPolicyUpdate(Workshop& workshop, const std::map<std::string, const Schedule*>& rates,
                  const std::vector<std::string>& value_layers);

  // Sees each draw whole, before its minibatches, and so without features.
  virtual void Prepare(const Transitions& /*all*/) {}

  // Whether the actor learns from the `count`-th minibatch of the run.
  virtual bool TrainsActor(int64_t /*count*/) const { return true; }

  // Learns from one minibatch, and returns each item's error.
  virtual Tensor Step(const Transitions& minibatch, bool trains_actor) = 0;

  // One step of two critics' `values` [N, 1] towards the same targets. Returns the first's errors.
  Tensor FitTwinCritics(const Transitions& minibatch, const Tensors& values,
                        const Tensor& next_values);

  // A function of the features, and for a critic of an action or a mask too. A memory's output
  // comes after the features, in the same rows. A target's weights are frozen.
  Function Compile(const std::string& network, const std::vector<std::string>& outputs,
                   Network::Weights weights = Network::Weights::kLearned) const;

  // The next features as the learned networks see them, with no gradient.
  Tensor LearnedNextFeatures(const Transitions& minibatch) const {
    return frozen_encoder_(minibatch.next_inputs)[0];
  }

  void LendEncoderToActor();

 private:
  Transitions Unpack(const TensorMap& batch);
  Tensor EncodeAndStep(Transitions minibatch, bool trains_actor);

  Function frozen_encoder_ = features_.Encoder(kCritic, Network::Weights::kFrozen);
};

}  // namespace greenroom
