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
    Optimize(batch);
    agent_.UpdateObservationStatistics(batch);
    return {1};
  }

  TensorMap State() const override { return agent_.State(); }

 private:
  void Optimize(const TensorMap& batch) {
    const Steps steps = agent_.PrepareSteps(batch);
    const Tensor features = agent_.Features(batch);
    const int64_t rows = steps.valid.numel();
    const auto [policy, flat_values] = agent_.Forward(features.slice(0, 0, rows));
    const ActionStatistics actions = agent_.Evaluate(policy, agent_.Actions(batch));
    const Tensor values = flat_values.view_as(steps.valid);
    const Tensor bootstrap = agent_.Values(features.slice(0, rows)).unsqueeze(0);

    const ImpalaResult result =
        ImpalaLoss({.steps = steps,
                    .behaviour_log_probs = batch.at(kLogProb),
                    .next_values = at::cat({values.detach().slice(0, 1), bootstrap}),
                    .log_probs = actions.log_prob.view_as(values),
                    .entropy = actions.entropy.view_as(values),
                    .values = values},
                   vtrace_, weights_, workshop_.form);
    agent_.Minimize(result.loss);
    agent_.ReportFit(values, result.returns, steps.valid);
    workshop_.metrics.Add("policy_loss", result.policy_loss);
    workshop_.metrics.Add("value_loss", result.value_loss);
    workshop_.metrics.Add("entropy", result.entropy);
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
