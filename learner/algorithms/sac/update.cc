// Soft actor-critic, with a tuned temperature (Haarnoja et al., 2018).
#include "ATen/ATen.h"

#include "learner/algorithms/memory.h"
#include "learner/algorithms/off_policy.h"
#include "learner/algorithms/sac/plan.h"
#include "learner/losses/critics.h"
#include "learner/losses/distribution.h"

namespace greenroom {
namespace {

class SacUpdate : public OffPolicyUpdate {
 public:
  explicit SacUpdate(Workshop& workshop)
      : OffPolicyUpdate(workshop,
                        {{kActor, &OptionsOf<Sac>(workshop).learning_rate},
                         {kCritic, &OptionsOf<Sac>(workshop).critic_learning_rate},
                         {"temperature", &OptionsOf<Sac>(workshop).temperature_learning_rate}},
                        {"q1", "q2"}),
        log_temperature_(workshop.networks.at("temperature").parameters().named().at("log.value")) {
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
  Tensor Fit(const Transitions& batch, const Tensor& seen, const Tensor& seen_next) {
    const Form form = workshop_.form;
    Tensor temperature = log_temperature_.detach().exp();
    // One that is fixed weighs entropy against raw rewards. One that is tuned needs only a start.
    if (fixed_temperature_) temperature = temperature / reward_unit();
    const SquashedSample next = Draw(frozen_actor_({seen_next}));
    const Tensor next_values = SoftValues(target_critics_({batch.next_features, next.actions}),
                                          next.log_probs, temperature, form);
    Tensor errors = FitTwinCritics(batch, critics_({batch.features, batch.actions}), next_values);

    const Tensor features = batch.features.detach();
    const SquashedSample now = Draw(actor_({seen}));
    const Tensor values =
        SoftValues(frozen_critics_({features, now.actions}), now.log_probs, temperature, form);
    Minimize(kActor, NegativeMean(values, form));

    const Tensor entropy = NegativeMean(now.log_probs.detach(), form);
    Minimize("temperature", log_temperature_ * (entropy - target_entropy_));
    workshop_.metrics.Add("entropy", entropy);
    workshop_.metrics.Add("temperature", Raw(temperature));
    return errors;
  }

  const Sac& sac_ = OptionsOf<Sac>(workshop_);

 private:
  Tensor Step(const Transitions& batch, bool /*trains_actor*/) override {
    return Fit(batch, batch.features.detach(), LearnedNextFeatures(batch));
  }

  SquashedSample Draw(const Tensors& parameters) {
    return SampleSquashed(parameters[0], parameters[1], workshop_.Noise(parameters[0].sizes()),
                          workshop_.form);
  }

  const Tensor target_entropy_ = workshop_.Scalar(0);
  Tensor log_temperature_;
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
    const Tensor errors = Fit(all, seen.index_select(0, now), seen.detach().index_select(0, next));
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

  const Memory actor_memory_{workshop_.networks.at(kActor), Network::Weights::kLearned};
  const Memory critic_memory_{workshop_.networks.at(kCritic), Network::Weights::kLearned};
  const Memory target_memory_{workshop_.networks.at("target_critic"), Network::Weights::kFrozen};
};

const bool kRegistered =
    Registry<UpdateDefinition>::Add("sac", {[](Workshop& workshop) -> std::unique_ptr<Update> {
                                      if (workshop.plan.policy.state_size > 0)
                                        return std::make_unique<RecurrentSacUpdate>(workshop);
                                      return std::make_unique<SacUpdate>(workshop);
                                    }});

}  // namespace
}  // namespace greenroom
