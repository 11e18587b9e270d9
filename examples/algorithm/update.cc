#include "ATen/TensorOperators.h"  // ATen/ATen.h has all of LibTorch's functions.
#include "plan.h"

#include "learner/algorithms/actor_critic.h"

namespace spo {
namespace {

using greenroom::ActorCritic;
using greenroom::Steps;
using greenroom::Targets;
using greenroom::Tensor;
using greenroom::TensorMap;

// It is least where the ratio is 1 + epsilon for a good action, and 1 - epsilon for a bad one.
Tensor SpoLoss(const Tensor& ratio, const Tensor& advantages, double epsilon) {
  return advantages.abs() * (ratio - 1).square() / (2 * epsilon) - advantages * ratio;
}

class SpoUpdate final : public greenroom::Update {
 public:
  explicit SpoUpdate(greenroom::Workshop& workshop)
      : workshop_(workshop),
        options_(dynamic_cast<const Spo&>(*workshop.config.algorithm)),
        agent_(workshop, options_.common) {}

  Result Learn(const TensorMap& batch, int64_t env_steps) override {
    agent_.FollowSchedules(env_steps);
    workshop_.steps.Run("update", &SpoUpdate::Optimize, this, batch);
    return {.updates = options_.epochs, .priorities = {}};
  }

  TensorMap State() const override { return agent_.State(); }

 private:
  void Optimize(const TensorMap& batch) {
    const Steps steps = agent_.PrepareSteps(batch);
    const Tensor count = workshop_.SharedCount(steps.valid);
    const auto mean = [&](const Tensor& x) { return greenroom::MaskedMean(x, steps.valid, count); };
    Targets targets;
    for (int64_t epoch = 0; epoch < options_.epochs; ++epoch) {
      const ActorCritic::Rollout now = agent_.Replay(batch, steps);
      if (epoch == 0) {
        targets = greenroom::Gae(steps, now.values, now.next_values, options_.common.gamma,
                                 options_.common.lambda, workshop_.form);
      }
      const Tensor ratio = (now.log_probs - batch.at(greenroom::kLogProb)).exp();
      const Tensor policy_loss = mean(SpoLoss(ratio, targets.advantages, options_.epsilon));
      const Tensor value_loss = mean((now.values - targets.returns).square());
      agent_.Minimize(options_.common.policy_weight * policy_loss + value_loss / 2 -
                      agent_.entropy_weight() * mean(now.entropy));
      workshop_.metrics.Add("strayed", mean((ratio - 1).abs()));
    }
    agent_.UpdateObservationStatistics(batch);
  }

  greenroom::Workshop& workshop_;
  const Spo& options_;
  ActorCritic agent_;
};

const bool kRegistered =
    greenroom::RegisterUpdate<SpoUpdate>("spo", greenroom::Replays::kEverywhere);

}  // namespace
}  // namespace spo
