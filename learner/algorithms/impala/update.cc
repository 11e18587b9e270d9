// IMPALA (Espeholt et al., 2018): one step on each batch, with V-trace correcting for its age.
#include "ATen/ATen.h"

#include "learner/algorithms/actor_critic.h"
#include "learner/algorithms/impala/plan.h"
#include "learner/losses/impala_loss.h"

namespace greenroom {
namespace {

class ImpalaUpdate final : public Update {
 public:
  explicit ImpalaUpdate(Workshop& workshop)
      : workshop_(workshop),
        options_(dynamic_cast<const Impala&>(*workshop.config.algorithm)),
        agent_(workshop, options_.common),
        vtrace_{options_.common.gamma, options_.common.lambda, options_.rho_clip, options_.c_clip,
                options_.policy_rho_clip},
        weights_{options_.common.policy_weight, options_.baseline_weight, agent_.entropy_weight()} {
  }

  Result Learn(const TensorMap& batch, int64_t env_steps) override {
    agent_.FollowSchedules(env_steps);
    workshop_.steps.Run("update", &ImpalaUpdate::Optimize, this, batch);
    return {1};
  }

  TensorMap State() const override { return agent_.State(); }

 private:
  void Optimize(const TensorMap& batch) {
    const Steps steps = agent_.PrepareSteps(batch);
    const ActorCritic::Rollout rollout = agent_.Replay(batch, steps);
    const ImpalaResult result = ImpalaLoss({.steps = steps,
                                            .behaviour_log_probs = batch.at(kLogProb),
                                            .next_values = rollout.next_values,
                                            .log_probs = rollout.log_probs,
                                            .entropy = rollout.entropy,
                                            .values = rollout.values},
                                           vtrace_, weights_, workshop_.form);
    agent_.Minimize(result.loss);
    agent_.ReportFit(rollout.values, result.returns, steps.valid);
    workshop_.metrics.Add("policy_loss", result.policy_loss);
    workshop_.metrics.Add("value_loss", result.value_loss);
    workshop_.metrics.Add("entropy", result.entropy);
    agent_.UpdateObservationStatistics(batch);
  }

  Workshop& workshop_;
  const Impala& options_;
  ActorCritic agent_;
  const VTraceOptions vtrace_;
  const ImpalaWeights weights_;
};

const bool kRegistered = RegisterUpdate<ImpalaUpdate>("impala");

}  // namespace
}  // namespace greenroom
