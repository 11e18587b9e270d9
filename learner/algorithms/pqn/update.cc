// PQN (Gallici et al., 2024): Q(λ) on fresh chunks. Layer normalisation keeps it stable, with no
// replay and no target network.
#include "ATen/ATen.h"

#include "learner/algorithms/minibatches.h"
#include "learner/algorithms/on_policy.h"
#include "learner/algorithms/pqn/plan.h"

namespace greenroom {
namespace {

struct PqnRows {
  auto Tie() { return std::tie(inputs, actions, returns, valid); }

  Tensors inputs;
  Tensor actions;
  Tensor returns;
  Tensor valid;
};

class PqnUpdate final : public Update {
 public:
  explicit PqnUpdate(Workshop& workshop)
      : workshop_(workshop),
        options_(OptionsOf<Pqn>(workshop)),
        agent_(workshop, options_.common),
        values_(agent_.network().Compile({agent_.trunk()}, {kActionValues})),
        allowed_values_(agent_.network().Compile(WithMask(agent_.trunk(), workshop.plan.policy),
                                                 workshop.plan.policy.heads.front().parameters,
                                                 Network::Weights::kFrozen)) {}

  Result Learn(const TensorMap& batch, int64_t env_steps) override {
    agent_.FollowSchedules(env_steps);
    StepRunner& steps = workshop_.steps;
    const PqnRows rows = steps.Run("targets", &PqnUpdate::EstimateReturns, this, batch);
    Minibatches minibatches(workshop_, rows.valid.size(0), agent_.FirstState(batch),
                            options_.batches.batch_size);
    for (int64_t epoch = 0; epoch < options_.batches.epochs; ++epoch) {
      minibatches.ForEach(rows, [&](const PqnRows& minibatch, const Tensor& states) {
        steps.Run("minibatch", &PqnUpdate::Optimize, this, minibatch, states);
      });
    }
    if (agent_.normalizes_observations())
      steps.Run("normaliser", &OnPolicyAgent::UpdateObservationStatistics, &agent_, batch);
    return {options_.batches.epochs * minibatches.count()};
  }

  TensorMap State() const override { return agent_.State(); }

 private:
  // Peng's Q(λ) is TD(λ) for the value of the best action that is allowed.
  PqnRows EstimateReturns(const TensorMap& batch) {
    const Steps steps = agent_.PrepareSteps(batch);
    const int64_t length = steps.valid.size(0);
    const Tensors inputs = agent_.Inputs(batch);
    const Tensor trunk = agent_.TrunkOfInputs(inputs, agent_.FirstState(batch), steps.valid,
                                              options_.batches.batch_size);
    const Tensor best =
        allowed_values_(WithMask(trunk, agent_.AllMasks(batch)))[0].amax(1).view({length + 1, -1});
    const Tensor values = best.narrow(0, 0, length);
    const Tensor returns = Gae(steps, values, best.narrow(0, 1, length), options_.common.gamma,
                               options_.common.lambda, workshop_.form)
                               .returns;
    agent_.ReportFit(values, returns, steps.valid);
    workshop_.metrics.Add("mean_q", MaskedMean(values, steps.valid));
    return {Narrow(inputs, 0, steps.valid.numel()), agent_.Actions(batch).front(),
            returns.flatten(), steps.valid.flatten()};
  }

  void Optimize(const PqnRows& rows, const Tensor& states) {
    const Tensor values = values_({agent_.Trunk(rows.inputs, states, rows.valid)})[0];
    const Tensor errors = values.gather(1, rows.actions.unsqueeze(1)).squeeze(1) - rows.returns;
    agent_.Minimize(MaskedMean(errors.square(), rows.valid, workshop_.SharedCount(rows.valid)) / 2);
  }

  Workshop& workshop_;
  const Pqn& options_;
  OnPolicyAgent agent_;
  Function values_;
  Function allowed_values_;
};

const bool kRegistered = RegisterUpdate<PqnUpdate>("pqn", Replays::kEverywhere);

}  // namespace
}  // namespace greenroom
