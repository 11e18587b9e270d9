// Proximal policy optimisation (Schulman et al., 2017).
#include "ATen/ATen.h"

#include "learner/algorithms/actor_critic.h"
#include "learner/algorithms/minibatches.h"
#include "learner/algorithms/ppo/plan.h"
#include "learner/algorithms/ppo/rows.h"
#include "learner/algorithms/ppo/search_update.h"
#include "learner/losses/ppo_loss.h"

namespace greenroom {
namespace {

constexpr double kMaxKlScale = 1e6;

class PpoUpdate final : public Update {
 public:
  explicit PpoUpdate(Workshop& workshop)
      : workshop_(workshop),
        options_(OptionsOf<Ppo>(workshop)),
        agent_(workshop, options_.common),
        weights_{.clip = workshop.Scalar(0),
                 .value_clip = options_.value_clip,
                 .policy = options_.common.policy_weight,
                 .value = options_.value_weight,
                 .entropy = agent_.entropy_weight(),
                 .kl = workshop.Scalar(0)},
        kl_scale_(workshop.Scalar(1)) {
    if (options_.search.enabled())
      search_ = std::make_unique<SearchUpdate>(workshop, options_, agent_);
  }

  Result Learn(const TensorMap& batch, int64_t env_steps) override {
    FollowSchedules(env_steps);
    StepRunner& steps = workshop_.steps;
    PpoRows rows = steps.Run("advantages", &PpoUpdate::EstimateAdvantages, this, batch);
    if (search_) search_->PublishRewardScale();
    const bool imitates =
        options_.search.IsSearchBatch(workshop_.config, workshop_.plan, env_steps);
    if (imitates)
      rows = steps.Run("stretches", &SearchUpdate::FollowStretches, search_.get(), batch);
    Minibatches minibatches(workshop_, rows.valid.size(0), agent_.FirstState(batch),
                            options_.batches.batch_size);
    const int64_t epochs = options_.batches.epochs;
    Tensors last_epoch_kls;
    for (int64_t epoch = 0; epoch < epochs; ++epoch) {
      minibatches.ForEach(rows, [&](const PpoRows& minibatch, const Tensor& states) {
        if (imitates)
          return steps.Run("imitation", &SearchUpdate::Imitate, search_.get(), minibatch);
        const Tensor statistics =
            steps.Run("minibatch", &PpoUpdate::Optimize, this, minibatch, states);
        if (options_.kl_target && epoch + 1 == epochs)
          last_epoch_kls.push_back(PpoResult{.statistics = statistics}.kl());
      });
    }
    if (!last_epoch_kls.empty())
      steps.Run("penalty", &PpoUpdate::AdaptPenalty, this, at::stack(last_epoch_kls));
    if (agent_.normalizes_observations())
      steps.Run("normaliser", &OnPolicyAgent::UpdateObservationStatistics, &agent_, batch);
    return {epochs * minibatches.count()};
  }

  TensorMap State() const override {
    TensorMap state = agent_.State();
    state["kl_scale"] = kl_scale_;
    return state;
  }

 private:
  void FollowSchedules(int64_t env_steps) {
    agent_.FollowSchedules(env_steps);
    weights_.clip.fill_(options_.clip.At(env_steps));
    weights_.kl.fill_(options_.kl_weight.value_or(options_.kl_target ? 1 : 0));
    if (options_.kl_target) workshop_.metrics.Add("kl_weight", weights_.kl.mul_(kl_scale_));
  }

  PpoRows EstimateAdvantages(const TensorMap& batch) {
    const Steps steps = agent_.PrepareSteps(batch);
    const int64_t length = steps.valid.size(0);
    const Tensors inputs = agent_.Inputs(batch);
    const Tensor all_values = agent_
                                  .ValuesOfInputs(inputs, agent_.FirstState(batch), steps.valid,
                                                  options_.batches.batch_size)
                                  .view({length + 1, -1});
    const Tensor values = all_values.narrow(0, 0, length);
    auto [returns, advantages] = Gae(steps, values, all_values.narrow(0, 1, length),
                                     options_.common.gamma, options_.common.lambda, workshop_.form);
    agent_.ReportFit(values, returns, steps.valid);
    if (options_.normalize_advantages) advantages = Standardize(advantages, steps.valid);
    PpoRows rows = {Narrow(inputs, 0, steps.valid.numel()),
                    agent_.Actions(batch),
                    batch.at(kLogProb).flatten(),
                    values.flatten(),
                    advantages.flatten(),
                    returns.flatten(),
                    steps.valid.flatten(),
                    {},
                    agent_.Masks(batch)};
    for (const std::string& name : ParametersOf(workshop_.plan.policy.heads))
      rows.policy.push_back(batch.at(name).flatten(0, 1));
    return rows;
  }

  // Over all the learners' rows.
  Tensor Standardize(const Tensor& advantages, const Tensor& valid) const {
    const Tensor count = workshop_.collective.CountValid(valid);
    const auto mean = [&](const Tensor& x) {
      return workshop_.collective.Mean(MaskedMean(x, valid, count));
    };
    const Tensor centered = advantages - mean(advantages);
    return centered / (mean(centered.square()).sqrt() + 1e-8);
  }

  // Returns the loss's statistics.
  Tensor Optimize(const PpoRows& rows, const Tensor& states) {
    const auto [policy, values] =
        agent_.Forward(agent_.Trunk(rows.inputs, states, rows.valid), rows.masks);
    const PpoResult result = PpoLoss({.old_log_probs = rows.log_probs,
                                      .old_values = rows.values,
                                      .advantages = rows.advantages,
                                      .returns = rows.returns,
                                      .valid = rows.valid,
                                      .policy = agent_.Evaluate(policy, rows.actions, rows.policy),
                                      .values = values,
                                      .count = workshop_.SharedCount(rows.valid)},
                                     weights_, workshop_.form);
    Tensor loss = result.loss;
    if (options_.barrier_weight > 0) {
      loss = loss + options_.barrier_weight * MaskedMean(agent_.Barrier(policy), rows.valid,
                                                         workshop_.SharedCount(rows.valid));
    }
    agent_.Minimize(loss);
    workshop_.metrics.Add(PpoResult::kNames, result.statistics);
    return result.statistics;
  }

  void AdaptPenalty(const Tensor& kls) {
    const double target = options_.kl_target.value_or(0);
    const Tensor kl = workshop_.collective.Mean(kls.mean());
    kl_scale_.mul_(at::where(kl > 1.5 * target, 2.0, at::where(kl < target / 1.5, 0.5, 1.0)))
        .clamp_(1 / kMaxKlScale, kMaxKlScale);
  }

  Workshop& workshop_;
  const Ppo& options_;
  ActorCritic agent_;
  PpoWeights weights_;
  Tensor kl_scale_;
  std::unique_ptr<SearchUpdate> search_;  // With ppo.search.
};

const bool kRegistered = RegisterUpdate<PpoUpdate>("ppo", Replays::kEverywhere);

}  // namespace
}  // namespace greenroom
