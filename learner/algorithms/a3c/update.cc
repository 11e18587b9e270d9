// A3C (Mnih et al., 2016), with actors that send experience and not gradients. Nothing corrects for
// a batch's age.
#include "ATen/ATen.h"

#include "learner/algorithms/a3c/plan.h"
#include "learner/algorithms/actor_critic.h"
#include "learner/losses/a3c_loss.h"

namespace greenroom {
namespace {

class A3cUpdate final : public Update {
 public:
  explicit A3cUpdate(Workshop& workshop)
      : workshop_(workshop),
        options_(dynamic_cast<const A3c&>(*workshop.config.algorithm)),
        agent_(workshop, options_.common),
        weights_{options_.common.policy_weight, options_.value_weight, options_.value_clip,
                 agent_.entropy_weight()} {}

  Result Learn(const TensorMap& batch, int64_t env_steps) override {
    agent_.FollowSchedules(env_steps);
    workshop_.steps.Run("update", &A3cUpdate::Optimize, this, batch);
    return {1};
  }

  TensorMap State() const override { return agent_.State(); }

 private:
  void Optimize(const TensorMap& batch) {
    const Steps steps = agent_.PrepareSteps(batch);
    const ActorCritic::Rollout rollout = agent_.Replay(batch, steps);
    const auto [returns, advantages] =
        Gae(steps, rollout.values, rollout.next_values, options_.common.gamma,
            options_.common.lambda, workshop_.form);
    const A3cResult result =
        A3cLoss({.advantages = advantages,
                 .returns = returns,
                 .old_values = options_.value_clip > 0 ? batch.at(kValue).squeeze(2) : returns,
                 .valid = steps.valid,
                 .log_probs = rollout.log_probs,
                 .entropy = rollout.entropy,
                 .values = rollout.values,
                 .count = workshop_.SharedCount(steps.valid)},
                weights_);
    agent_.Minimize(result.loss);
    agent_.ReportFit(rollout.values, returns, steps.valid);
    workshop_.metrics.Add("policy_loss", result.policy_loss);
    workshop_.metrics.Add("value_loss", result.value_loss);
    workshop_.metrics.Add("entropy", result.entropy);
    agent_.UpdateObservationStatistics(batch);
  }

  Workshop& workshop_;
  const A3c& options_;
  ActorCritic agent_;
  const A3cWeights weights_;
};

const bool kRegistered = RegisterUpdate<A3cUpdate>("a3c");

}  // namespace
}  // namespace greenroom
