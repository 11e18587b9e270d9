// Soft actor-critic, with a tuned temperature (Haarnoja et al., 2018).
#include "ATen/ATen.h"

#include "learner/algorithms/off_policy.h"
#include "learner/algorithms/sac/plan.h"
#include "learner/losses/critics.h"
#include "learner/losses/distribution.h"

namespace greenroom {
namespace {

class SacUpdate final : public OffPolicyUpdate {
 public:
  explicit SacUpdate(Workshop& workshop)
      : OffPolicyUpdate(workshop,
                        {{kActor, &OptionsOf<Sac>(workshop).learning_rate},
                         {kCritic, &OptionsOf<Sac>(workshop).critic_learning_rate},
                         {"temperature", &OptionsOf<Sac>(workshop).temperature_learning_rate}},
                        {"q1", "q2"}),
        target_entropy_(workshop.Scalar(OptionsOf<Sac>(workshop).target_entropy.value_or(
            -HeadWidth(workshop.plan.policy.spec.actions.front())))),
        log_temperature_(workshop.networks.at("temperature").parameters().named().at("log.value")) {
  }

 private:
  Tensor Step(const Transitions& batch, bool /*trains_actor*/) override {
    const Form form = workshop_.form;
    Tensor temperature = log_temperature_.detach().exp();
    // One that is fixed weighs entropy against raw rewards. One that is tuned needs only a start.
    if (fixed_temperature_) temperature = temperature / reward_unit();
    const SquashedSample next = Draw(frozen_actor_({LearnedNextFeatures(batch)}));
    const Tensor next_values = SoftValues(target_critics_({batch.next_features, next.actions}),
                                          next.log_probs, temperature, form);
    Tensor errors = FitTwinCritics(batch, critics_({batch.features, batch.actions}), next_values);

    const Tensor features = batch.features.detach();
    const SquashedSample now = Draw(actor_({features}));
    const Tensor values =
        SoftValues(frozen_critics_({features, now.actions}), now.log_probs, temperature, form);
    Minimize(kActor, NegativeMean(values, form));

    const Tensor entropy = NegativeMean(now.log_probs.detach(), form);
    Minimize("temperature", log_temperature_ * (entropy - target_entropy_));
    workshop_.metrics.Add("entropy", entropy);
    workshop_.metrics.Add("temperature", Raw(temperature));
    return errors;
  }

  SquashedSample Draw(const Tensors& parameters) {
    return SampleSquashed(parameters[0], parameters[1], workshop_.Noise(parameters[0].sizes()),
                          workshop_.form);
  }

  const Tensor target_entropy_;
  Tensor log_temperature_;
  const bool fixed_temperature_ = OptionsOf<Sac>(workshop_).temperature_learning_rate.At(0) == 0;
  Function actor_ = Compile(kActor, {"mean", "log_std"});
  Function frozen_actor_ = Compile(kActor, {"mean", "log_std"}, Network::Weights::kFrozen);
  Function critics_ = Compile(kCritic, {"q1", "q2"});
  Function frozen_critics_ = Compile(kCritic, {"q1", "q2"}, Network::Weights::kFrozen);
  Function target_critics_ = Compile("target_critic", {"q1", "q2"});
};

const bool kRegistered = RegisterUpdate<SacUpdate>("sac");

}  // namespace
}  // namespace greenroom
