// Proximal policy optimisation (Schulman et al., 2017).
#include "ATen/ATen.h"

#include "learner/algorithms/actor_critic.h"
#include "learner/algorithms/ppo/plan.h"
#include "learner/losses/ppo_loss.h"

namespace greenroom {
namespace {

constexpr double kMaxKlScale = 1e6;

// Rows of experience, in any order.
struct Rows {
  template <typename Change>
  Rows Map(Change change) const {
    Rows rows = {change(features),   change(actions), change(log_probs), change(values),
                 change(advantages), change(returns), change(valid)};
    for (const Tensor& parameter : policy) rows.policy.push_back(change(parameter));
    return rows;
  }

  Tensor features;
  Tensor actions;
  Tensor log_probs;
  Tensor values;
  Tensor advantages;
  Tensor returns;
  Tensor valid;
  Tensors policy;  // The parameters that the actions were drawn with.
};

class PpoUpdate final : public Update {
 public:
  explicit PpoUpdate(Workshop& workshop)
      : workshop_(workshop),
        options_(dynamic_cast<const Ppo&>(*workshop.config.algorithm)),
        agent_(workshop, options_.common),
        weights_{.clip = workshop.Scalar(0),
                 .value_clip = options_.value_clip,
                 .policy = options_.common.policy_weight,
                 .value = options_.value_weight,
                 .entropy = agent_.entropy_weight(),
                 .kl = workshop.Scalar(0)},
        kl_scale_(workshop.Scalar(1)) {}

  Result Learn(const TensorMap& batch, int64_t env_steps) override {
    FollowSchedules(env_steps);
    const Rows rows = EstimateAdvantages(batch);
    const int64_t minibatches =
        (rows.valid.size(0) + options_.batch_size - 1) / options_.batch_size;
    const int64_t size = (rows.valid.size(0) + minibatches - 1) / minibatches;
    Tensors last_epoch_kls;
    for (int64_t epoch = 0; epoch < options_.epochs; ++epoch) {
      const Rows shuffled = minibatches == 1 ? rows : Shuffle(rows, minibatches * size);
      for (int64_t i = 0; i < minibatches; ++i) {
        const PpoResult result =
            Optimize(shuffled.Map([&](const Tensor& x) { return x.narrow(0, i * size, size); }));
        if (options_.kl_target && epoch + 1 == options_.epochs)
          last_epoch_kls.push_back(result.kl());
      }
    }
    if (options_.kl_target) AdaptPenalty(at::stack(last_epoch_kls).mean(), *options_.kl_target);
    agent_.UpdateObservationStatistics(batch);
    return {options_.epochs * minibatches};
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

  Rows EstimateAdvantages(const TensorMap& batch) {
    const Steps steps = agent_.PrepareSteps(batch);
    const int64_t length = steps.valid.size(0);
    const Tensor features = agent_.Features(batch);
    const Tensor all_values = agent_.Values(features).view({length + 1, -1});
    const Tensor values = all_values.narrow(0, 0, length);
    auto [returns, advantages] = Gae(steps, values, all_values.narrow(0, 1, length),
                                     options_.common.gamma, options_.common.lambda, workshop_.form);
    agent_.ReportFit(values, returns, steps.valid);
    if (options_.normalize_advantages) {
      advantages = advantages - MaskedMean(advantages, steps.valid);
      advantages = advantages / (MaskedMean(advantages.square(), steps.valid).sqrt() + 1e-8);
    }
    Rows rows = {features.view({length + 1, -1, features.size(1)}).narrow(0, 0, length),
                 batch.at(agent_.action_name()),
                 batch.at(kLogProb),
                 values,
                 advantages,
                 returns,
                 steps.valid};
    for (const std::string& name : agent_.head().parameters) rows.policy.push_back(batch.at(name));
    return rows.Map([](const Tensor& x) { return x.flatten(0, 1); });
  }

  // Pads to `size` with rows that are not valid, so that all minibatches have one shape.
  Rows Shuffle(const Rows& rows, int64_t size) {
    const int64_t count = rows.valid.size(0);
    const Tensor drawn = at::arange(size, at::kLong);
    workshop_.random.Shuffle({drawn.data_ptr<int64_t>(), static_cast<size_t>(size)});
    const Tensor order = drawn.to(workshop_.device);
    const Tensor indices = order.clamp_max(count - 1);
    Rows shuffled = rows.Map([&](const Tensor& x) { return x.index_select(0, indices); });
    shuffled.valid.mul_(order < count);
    return shuffled;
  }

  PpoResult Optimize(const Rows& rows) {
    const auto [policy, values] = agent_.Forward(rows.features);
    PpoResult result = PpoLoss({.old_log_probs = rows.log_probs,
                                .old_values = rows.values,
                                .advantages = rows.advantages,
                                .returns = rows.returns,
                                .valid = rows.valid,
                                .policy = agent_.Evaluate(policy, rows.actions, rows.policy),
                                .values = values},
                               weights_, workshop_.form);
    agent_.Minimize(result.loss);
    workshop_.metrics.Add(PpoResult::kNames, result.statistics);
    return result;
  }

  void AdaptPenalty(const Tensor& own_kl, double target) {
    workshop_.collective.AllReduce(own_kl);
    const Tensor kl = own_kl / workshop_.collective.size();
    kl_scale_.mul_(at::where(kl > 1.5 * target, 2.0, at::where(kl < target / 1.5, 0.5, 1.0)))
        .clamp_(1 / kMaxKlScale, kMaxKlScale);
  }

  Workshop& workshop_;
  const Ppo& options_;
  ActorCritic agent_;
  PpoWeights weights_;
  Tensor kl_scale_;
};

const bool kRegistered = RegisterUpdate<PpoUpdate>("ppo");

}  // namespace
}  // namespace greenroom
