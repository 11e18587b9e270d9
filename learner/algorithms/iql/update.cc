// Implicit Q-learning (Kostrikov, Nair and Levine, 2021). It never asks for the value of an action
// that is not in the data.
#include "ATen/ATen.h"

#include "learner/algorithms/actor_critic.h"
#include "learner/algorithms/iql/plan.h"
#include "learner/algorithms/off_policy.h"
#include "learner/losses/critics.h"

namespace greenroom {
namespace {

class IqlUpdate final : public OffPolicyUpdate {
 public:
  explicit IqlUpdate(Workshop& workshop)
      : OffPolicyUpdate(workshop,
                        {{kActor, &OptionsOf<Iql>(workshop).learning_rate},
                         {kCritic, &OptionsOf<Iql>(workshop).critic_learning_rate}},
                        {"q1", "q2", kStateValue}) {}

 private:
  Tensor Step(const Transitions& batch, bool /*trains_actor*/) override {
    const Tensor actions = AsNumbers(batch.actions);
    const auto with_action = [&](const Tensor& features) {
      Tensors inputs = WithMask(features, batch.masks);
      inputs.push_back(actions);
      return inputs;
    };
    const Tensors targets = target_critics_(with_action(target_encoder_(batch.inputs)[0]));
    const Tensor next_values = frozen_value_(with_action(LearnedNextFeatures(batch)))[0];
    const Tensors values = critics_(with_action(batch.features));

    const Tensor advantages = (at::minimum(targets[0], targets[1]) - values[2]).view(-1);
    const Tensor leaning = at::where(advantages.detach() > 0, iql_.expectile, 1 - iql_.expectile);
    const Tensor value_loss = (leaning * advantages.square()).mean();
    const TwinResult fit = TwinLoss({values[0], values[1]}, batch.returns, next_values.view(-1),
                                    batch.weights, workshop_.form);
    Minimize(kCritic, fit.loss + value_loss);
    workshop_.metrics.Add("mean_q", Raw(fit.mean_value));

    const Tensors policy = actor_(WithMask(batch.features.detach(), batch.masks));
    const Tensor log_probs = EvaluateHeads(workshop_, policy, {batch.actions}).log_prob;
    Minimize(kActor, NegativeMean(Emphasis(advantages.detach()) * log_probs, workshop_.form));
    return fit.errors;
  }

  // Advantages count in their own typical size, so that one temperature suits rewards of any size.
  Tensor Emphasis(const Tensor& advantages) const {
    const Tensor size = workshop_.collective.Mean(advantages.square().mean()).sqrt() + 1e-12;
    return (iql_.inverse_temperature * advantages / size).exp_().clamp_max_(iql_.max_weight);
  }

  Tensor AsNumbers(const Tensor& actions) const {
    if (actions.is_floating_point()) return actions;
    const int64_t count = workshop_.plan.policy.spec.actions.front().count;
    return (actions.unsqueeze(1) == at::arange(count, actions.options())).to(at::kFloat);
  }

  const Iql& iql_ = OptionsOf<Iql>(workshop_);
  Function actor_ = Compile(kActor, ParametersOf(workshop_.plan.policy.heads));
  Function critics_ = Compile(kCritic, {"q1", "q2", kStateValue});
  Function frozen_value_ = Compile(kCritic, {kStateValue}, Network::Weights::kFrozen);
  Function target_critics_ = Compile("target_critic", {"q1", "q2"});
};

const bool kRegistered = RegisterUpdate<IqlUpdate>("iql", Replays::kEverywhere);

}  // namespace
}  // namespace greenroom
