// TD3 (Fujimoto, van Hoof and Meger, 2018).
#include "ATen/ATen.h"

#include "learner/algorithms/off_policy.h"
#include "learner/algorithms/td3/plan.h"
#include "learner/losses/critics.h"

namespace greenroom {
namespace {

class Td3Update final : public OffPolicyUpdate {
 public:
  explicit Td3Update(Workshop& workshop)
      : OffPolicyUpdate(workshop,
                        {{kActor, &OptionsOf<Td3>(workshop).learning_rate},
                         {kCritic, &OptionsOf<Td3>(workshop).critic_learning_rate}},
                        {"q1", "q2"}),
        td3_(OptionsOf<Td3>(workshop)) {}

 private:
  bool TrainsActor(int64_t count) const override { return count % td3_.policy_delay == 0; }

  Tensor Step(const Transitions& batch, bool trains_actor) override {
    const Tensor noise = (td3_.target_noise * workshop_.Noise(batch.actions.sizes()))
                             .clamp(-td3_.target_noise_clip, td3_.target_noise_clip);
    const Tensor next_actions = (target_actor_({batch.next_features})[0] + noise).clamp(-1, 1);
    const Tensors next = target_critics_({batch.next_features, next_actions});
    Tensor errors = FitTwinCritics(batch, critics_({batch.features, batch.actions}),
                                   at::minimum(next[0], next[1]).squeeze(1));

    if (trains_actor) {
      const Tensor features = batch.features.detach();
      Minimize(kActor,
               NegativeMean(first_critic_({features, actor_({features})[0]})[0], workshop_.form));
    }
    return errors;
  }

  const Td3& td3_;
  Function actor_ = Compile(kActor, {"mean"});
  Function target_actor_ = Compile("target_actor", {"mean"});
  Function critics_ = Compile(kCritic, {"q1", "q2"});
  Function target_critics_ = Compile("target_critic", {"q1", "q2"});
  Function first_critic_ = Compile(kCritic, {"q1"}, Network::Weights::kFrozen);
};

const bool kRegistered = RegisterUpdate<Td3Update>("td3", Replays::kEverywhere);

}  // namespace
}  // namespace greenroom
