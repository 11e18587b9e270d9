// Soft actor-critic, with a tuned temperature (Haarnoja et al., 2018).
#include "ATen/ATen.h"

#include "learner/algorithms/memory.h"
#include "learner/algorithms/off_policy.h"
#include "learner/algorithms/sac/plan.h"
#include "learner/algorithms/support.h"
#include "learner/losses/critics.h"
#include "learner/losses/distribution.h"
#include "learner/losses/distributional.h"

namespace greenroom {
namespace {

std::vector<std::string> ValueLayers(const Sac& sac) {
  if (sac.support.atoms > 1) return {};
  return {"q1", "q2"};
}

class SacUpdate : public OffPolicyUpdate {
 public:
  explicit SacUpdate(Workshop& workshop)
      : OffPolicyUpdate(workshop,
                        {{kActor, &OptionsOf<Sac>(workshop).learning_rate},
                         {kCritic, &OptionsOf<Sac>(workshop).critic_learning_rate},
                         {"temperature", &OptionsOf<Sac>(workshop).temperature_learning_rate}},
                        ValueLayers(OptionsOf<Sac>(workshop))),
        log_temperature_(workshop.networks.at("temperature").parameters().named().at("log.value")) {
    if (sac_.support.atoms > 1) atoms_ = support_.emplace(workshop, sac_.support).atoms();
  }

  TensorMap State() const override {
    TensorMap state = OffPolicyUpdate::State();
    if (support_) Nest("support", support_->State(), state);
    return state;
  }

  Result Learn(const TensorMap& batch, int64_t env_steps) override {
    FollowTargetEntropy();
    return OffPolicyUpdate::Learn(batch, env_steps);
  }

 protected:
  void FollowTargetEntropy() {
    target_entropy_.fill_(
        sac_.target_entropy.value_or(-HeadWidth(workshop_.plan.policy.spec.actions.front())));
  }

  // `seen` and `seen_next` are what the actor takes.
  Tensor Fit(const Transitions& batch, const Tensor& seen, const Tensor& seen_next,
             bool trains_actor) {
    const Form form = workshop_.form;
    Tensor temperature = log_temperature_.detach().exp();
    // One that is fixed weighs entropy against raw rewards. One that is tuned needs only a start.
    if (fixed_temperature_) temperature = temperature / reward_unit();
    const SquashedSample next = Draw(frozen_actor_({seen_next}));
    const Tensors targets = target_critics_({batch.next_features, next.actions});
    const Tensors taken = critics_({batch.features, batch.actions});
    Tensor errors =
        support_
            ? FitDistributions(batch, taken, targets, next.log_probs * temperature)
            : FitTwinCritics(batch, taken, SoftValues(targets, next.log_probs, temperature, form));
    if (!trains_actor) return errors;

    const Tensor features = batch.features.detach();
    const SquashedSample now = Draw(actor_({seen}));
    Tensors judged = frozen_critics_({features, now.actions});
    if (support_) judged = MapTensors(judged, [&](const Tensor& x) { return Mean(x.softmax(1)); });
    Minimize(kActor, NegativeMean(SoftValues(judged, now.log_probs, temperature, form), form));

    const Tensor entropy = NegativeMean(now.log_probs.detach(), form);
    Minimize("temperature", log_temperature_ * (entropy - target_entropy_));
    workshop_.metrics.Add("entropy", entropy);
    workshop_.metrics.Add("temperature", temperature * reward_unit());
    return errors;
  }

  const Sac& sac_ = OptionsOf<Sac>(workshop_);

 private:
  void Prepare(const Transitions& all) override {
    if (support_) support_->Cover(all.returns);
  }

  bool TrainsActor(int64_t count) const override { return count % sac_.policy_delay == 0; }

  Tensor Step(const Transitions& batch, bool trains_actor) override {
    return Fit(batch, batch.features.detach(), LearnedNextFeatures(batch), trains_actor);
  }

  // [N, 1], in the unit of rewards.
  Tensor Mean(const Tensor& probs) const { return probs.mv(atoms_ / reward_unit()).unsqueeze(1); }

  // Both critics learn towards the target whose mean is the lesser, moved down by `costs`.
  Tensor FitDistributions(const Transitions& batch, const Tensors& logits, const Tensors& targets,
                          const Tensor& costs) {
    const Tensors probs = MapTensors(targets, [](const Tensor& x) { return x.softmax(1); });
    const Tensors means = {Mean(probs[0]), Mean(probs[1])};
    const Tensor lesser = at::where(means[0] <= means[1], probs[0], probs[1]);
    NStepReturns soft = batch.returns;
    soft.rewards = at::addcmul(soft.rewards, soft.discounts, costs * reward_unit(), -1);
    const auto fit = [&](const Tensor& own) {
      return DistributionalLoss(own, soft, lesser, atoms_, batch.weights, workshop_.form);
    };
    const DistributionalResult first = fit(logits[0]);
    Minimize(kCritic, first.loss + fit(logits[1]).loss);
    workshop_.metrics.Add("mean_q", means[0].mean() * reward_unit());
    workshop_.metrics.Add("clamped_mass", first.clamped_mass);
    return first.cross_entropy;
  }

  SquashedSample Draw(const Tensors& parameters) {
    return SampleSquashed(parameters[0], parameters[1], workshop_.Noise(parameters[0].sizes()),
                          workshop_.form);
  }

  const Tensor target_entropy_ = workshop_.Scalar(0);
  Tensor log_temperature_;
  std::optional<Support> support_;
  Tensor atoms_;  // The support's, which it moves in place.
  const bool fixed_temperature_ = sac_.temperature_learning_rate.At(0) == 0;
  Function actor_ = Compile(kActor, {"mean", "log_std"});
  Function frozen_actor_ = Compile(kActor, {"mean", "log_std"}, Network::Weights::kFrozen);
  Function critics_ = Compile(kCritic, {"q1", "q2"});
  Function frozen_critics_ = Compile(kCritic, {"q1", "q2"}, Network::Weights::kFrozen);
  Function target_critics_ = Compile("target_critic", {"q1", "q2"});
};

// The actor and the critic each have a memory (Ni et al., 2022), and each step of a sequence is a
// transition. Actors store only their own memory, so the critic's begins each item empty.
class RecurrentSacUpdate final : public SacUpdate {
 public:
  using SacUpdate::SacUpdate;

  Result Learn(const TensorMap& batch, int64_t env_steps) override {
    FollowTargetEntropy();
    FollowSchedules(env_steps);
    Result result = LearnSequences(batch, std::bind_front(&RecurrentSacUpdate::FitAll, this));
    LendEncoderToActor();
    return result;
  }

 private:
  Tensor FitAll(const Sequences& batch) {
    const int64_t items = batch.states.size(1);
    const int64_t count = sac_.sequence_length * items;
    const Tensors inputs = Rows(batch.inputs, 0);
    const Tensor features = encoder_(inputs)[0];
    const Tensor empty = at::zeros_like(batch.states[0]);
    const int64_t width = features.size(1) - workshop_.plan.policy.spec.critic_state;
    const Tensor& valid = batch.steps.valid;
    const Tensor judged = Remember(critic_memory_, features, width, empty, valid);
    const Tensor seen = Remember(actor_memory_, features.detach().slice(1, 0, width), width,
                                 batch.states[0], valid);
    const Tensor targeted =
        Remember(target_memory_, target_encoder_(inputs)[0], width, empty, valid);

    // Transitions go item by item, as several learners share them. A window is [n_step, count].
    const auto windows = [&](const Tensor& x) {
      return x.slice(0, sac_.burn_in)
          .unfold(0, sac_.n_step, 1)
          .permute({2, 1, 0})
          .flatten(1)
          .contiguous();
    };
    const Steps steps = {
        windows(batch.steps.rewards), windows(batch.steps.terminated), {}, windows(valid)};
    const Tensor ahead = steps.valid.cumprod(0).sum(0).to(at::kLong);
    const Tensor now = at::arange(count, ahead.options()).view({-1, items}).t().flatten();
    const Tensor next = now + ahead * items;
    const Transitions all = {
        .features = judged.index_select(0, now),
        .actions = batch.actions.narrow(0, sac_.burn_in, sac_.sequence_length)
                       .reshape({count, -1})
                       .index_select(0, now),
        .returns = NStep(steps, sac_.gamma, workshop_.form),
        .next_features = targeted.index_select(0, next),
        .weights = (steps.valid[0].view({items, -1}) * batch.weights.t()).flatten()};
    const Tensor errors =
        Fit(all, seen.index_select(0, now), seen.detach().index_select(0, next), true);
    return Raw((errors.detach().abs() * steps.valid[0]).view({items, -1}).mean(1));
  }

  // The rows of `features` that follow the burn-in, each with what `memory` makes of its first
  // `width` numbers. Any after those are kCriticState.
  Tensor Remember(const Memory& memory, const Tensor& features, int64_t width, Tensor state,
                  const Tensor& valid) const {
    const int64_t first = sac_.burn_in * state.size(0);
    const Tensor own = features.slice(1, 0, width).contiguous();
    if (first > 0) {
      const at::NoGradGuard no_gradients;
      state = memory.Unroll(own.slice(0, 0, first), state, valid).state;
    }
    const Tensor outputs =
        memory.Unroll(own.slice(0, first), state, valid.slice(0, sac_.burn_in)).outputs;
    return at::cat({features.slice(0, first), outputs}, 1);
  }

  const Memory actor_memory_{workshop_.networks.at(kActor), Network::Weights::kLearned,
                             workshop_.form};
  const Memory critic_memory_{workshop_.networks.at(kCritic), Network::Weights::kLearned,
                              workshop_.form};
  const Memory target_memory_{workshop_.networks.at("target_critic"), Network::Weights::kFrozen,
                              workshop_.form};
};

const bool kRegistered = Registry<UpdateDefinition>::Add(
    "sac", {[](Workshop& workshop) -> std::unique_ptr<Update> {
              if (workshop.plan.policy.state_size > 0)
                return std::make_unique<RecurrentSacUpdate>(workshop);
              return std::make_unique<SacUpdate>(workshop);
            },
            Replays::kEverywhere});

}  // namespace
}  // namespace greenroom
