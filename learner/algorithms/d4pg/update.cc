// D4PG (Barth-Maron et al., 2018).
#include "ATen/ATen.h"

#include "learner/algorithms/d4pg/plan.h"
#include "learner/algorithms/off_policy.h"
#include "learner/algorithms/support.h"
#include "learner/losses/distributional.h"

namespace greenroom {
namespace {

class D4pgUpdate final : public OffPolicyUpdate {
 public:
  explicit D4pgUpdate(Workshop& workshop)
      : OffPolicyUpdate(workshop,
                        {{kActor, &OptionsOf<D4pg>(workshop).learning_rate},
                         {kCritic, &OptionsOf<D4pg>(workshop).critic_learning_rate}},
                        {}),
        d4pg_(OptionsOf<D4pg>(workshop)),
        support_(workshop, d4pg_.support) {}

  TensorMap State() const override {
    TensorMap state = OffPolicyUpdate::State();
    Nest("support", support_.State(), state);
    return state;
  }

 private:
  void Prepare(const Transitions& all) override { support_.Cover(all.returns); }

  Tensor Step(const Transitions& batch, bool /*trains_actor*/) override {
    const Tensor next_actions = target_actor_({batch.next_features})[0];
    const Tensor next_probs = target_critic_({batch.next_features, next_actions})[0].softmax(1);
    const DistributionalResult result =
        DistributionalLoss(critic_({batch.features, batch.actions})[0], batch.returns, next_probs,
                           support_.atoms(), batch.weights, workshop_.form);
    Minimize(kCritic, d4pg_.critic_l2 > 0 ? result.loss + d4pg_.critic_l2 * HalfSquaredWeights()
                                          : result.loss);
    workshop_.metrics.Add("clamped_mass", result.clamped_mass);

    const Tensor features = batch.features.detach();
    Minimize(kActor, -expected_value_({features, actor_({features})[0]})[0].mean() / reward_unit());
    return result.cross_entropy;
  }

  Tensor HalfSquaredWeights() const {
    Tensors sums;
    for (const auto& [name, weight] : workshop_.networks.at(kCritic).parameters().named()) {
      if (name.ends_with(".weight")) sums.push_back(weight.square().sum());
    }
    return 0.5 * at::stack(sums).sum();
  }

  const D4pg& d4pg_;
  Support support_;
  Function actor_ = Compile(kActor, {"mean"});
  Function target_actor_ = Compile("target_actor", {"mean"});
  Function critic_ = Compile(kCritic, {"logits"});
  Function target_critic_ = Compile("target_critic", {"logits"});
  Function expected_value_ = Compile(kCritic, {kQ}, Network::Weights::kFrozen);
};

const bool kRegistered = RegisterUpdate<D4pgUpdate>("d4pg", Replays::kEverywhere);

}  // namespace
}  // namespace greenroom
