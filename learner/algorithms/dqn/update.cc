// DQN as in Ape-X (Horgan et al., 2018), with C51's head (Bellemare et al., 2017) as an option.
#include <limits>

#include "ATen/ATen.h"

#include "learner/algorithms/dqn/plan.h"
#include "learner/algorithms/off_policy.h"
#include "learner/algorithms/support.h"
#include "learner/losses/distributional.h"

namespace greenroom {
namespace {

std::vector<std::string> ValueLayers(const Dqn& dqn, const EnvSpec& spec) {
  return dqn.support.atoms > 1 ? std::vector<std::string>() : dqn.value_head.Layers(spec);
}

// Each row's own action, out of [N, actions · width].
Tensor Pick(const Tensor& values, const Tensor& actions, int64_t width) {
  return values.view({values.size(0), -1, width})
      .gather(1, actions.view({-1, 1, 1}).expand({-1, 1, width}))
      .squeeze(1);
}

class DqnUpdate final : public OffPolicyUpdate {
 public:
  explicit DqnUpdate(Workshop& workshop)
      : OffPolicyUpdate(workshop, {{kCritic, &OptionsOf<Dqn>(workshop).learning_rate}},
                        ValueLayers(OptionsOf<Dqn>(workshop), workshop.plan.policy.spec)),
        dqn_(OptionsOf<Dqn>(workshop)),
        online_(Compile(kCritic, {dqn_.support.atoms > 1 ? kLogits : kQ})),
        target_(Compile("target_critic", {dqn_.support.atoms > 1 ? kLogits : kQ})),
        chooser_(Compile(dqn_.double_q ? kCritic : "target_critic",
                         workshop.plan.policy.heads.front().parameters,
                         Network::Weights::kFrozen)) {
    if (dqn_.support.atoms > 1) support_.emplace(workshop, dqn_.support);
  }

  TensorMap State() const override {
    TensorMap state = OffPolicyUpdate::State();
    if (support_) Nest("support", support_->State(), state);
    return state;
  }

 private:
  void Prepare(const Transitions& all) override {
    if (support_) support_->Cover(all.returns);
  }

  Tensor Step(const Transitions& batch, bool /*trains_actor*/) override {
    const Tensor next_actions = chooser_(WithMask(
        dqn_.double_q ? LearnedNextFeatures(batch) : batch.next_features, batch.next_masks))[0]
                                    .argmax(1);
    const Tensor next = Pick(target_(WithMask(batch.next_features, batch.next_masks))[0],
                             next_actions, dqn_.support.atoms);
    const Tensor taken =
        Pick(online_(WithMask(batch.features, batch.masks))[0], batch.actions, dqn_.support.atoms);
    return support_ ? FitDistributions(batch, taken, next.softmax(1), support_->atoms())
                    : FitValues(batch, taken.squeeze(1), next.squeeze(1));
  }

  Tensor FitValues(const Transitions& batch, const Tensor& values, const Tensor& next_values) {
    const Tensor targets = at::addcmul(batch.returns.rewards, batch.returns.discounts, next_values);
    const double delta =
        dqn_.huber_delta > 0 ? dqn_.huber_delta : std::numeric_limits<float>::max();
    Minimize(kCritic,
             (batch.weights * at::huber_loss(values, targets, at::Reduction::None, delta)).mean());
    workshop_.metrics.Add("mean_q", Raw(values.detach().mean()));
    return targets - values.detach();
  }

  // The error is that of the means, so that it has the scale of the actors' first priorities.
  Tensor FitDistributions(const Transitions& batch, const Tensor& logits, const Tensor& next_probs,
                          const Tensor& atoms) {
    const DistributionalResult result =
        DistributionalLoss(logits, batch.returns, next_probs, atoms, batch.weights, workshop_.form);
    Minimize(kCritic, result.loss);
    const Tensor values = logits.detach().softmax(1).mv(atoms);
    workshop_.metrics.Add("mean_q", values.mean());
    workshop_.metrics.Add("clamped_mass", result.clamped_mass);
    return at::addcmul(batch.returns.rewards, batch.returns.discounts, next_probs.mv(atoms)) -
           values;
  }

  const Dqn& dqn_;
  Function online_;
  Function target_;
  Function chooser_;
  std::optional<Support> support_;
};

const bool kRegistered = RegisterUpdate<DqnUpdate>("dqn", Replays::kEverywhere);

}  // namespace
}  // namespace greenroom
