#pragma once

#include "learner/algorithms/actor_critic.h"

namespace greenroom {

// One optimiser step on each batch, as A3C and IMPALA take it. They differ only in their loss.
class AsynchronousUpdate : public Update {
 public:
  AsynchronousUpdate(Workshop& workshop, const ActorCriticOptions& options)
      : workshop_(workshop), agent_(workshop, options) {}

  Result Learn(const TensorMap& batch, int64_t env_steps) final {
    agent_.FollowSchedules(env_steps);
    workshop_.steps.Run("update", &AsynchronousUpdate::Optimize, this, batch);
    return {1};
  }

  TensorMap State() const final { return agent_.State(); }

 protected:
  struct Terms {
    Tensor loss;
    Tensor returns;
    Tensor policy_loss;
    Tensor value_loss;
    Tensor entropy;
  };

  virtual Terms Loss(const TensorMap& batch, const Steps& steps,
                     const ActorCritic::Rollout& rollout) = 0;

  Workshop& workshop_;
  ActorCritic agent_;

 private:
  void Optimize(const TensorMap& batch) {
    const Steps steps = agent_.PrepareSteps(batch);
    const ActorCritic::Rollout rollout = agent_.Replay(batch, steps);
    const Terms terms = Loss(batch, steps, rollout);
    agent_.Minimize(terms.loss);
    agent_.ReportFit(rollout.values, terms.returns, steps.valid);
    workshop_.metrics.Add("policy_loss", terms.policy_loss);
    workshop_.metrics.Add("value_loss", terms.value_loss);
    workshop_.metrics.Add("entropy", terms.entropy);
    agent_.UpdateObservationStatistics(batch);
  }
};

}  // namespace greenroom
