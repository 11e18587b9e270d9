// A3C (Mnih et al., 2016), with actors that send experience and not gradients. Nothing corrects for
// a batch's age.
#include "ATen/ATen.h"

#include "learner/algorithms/a3c/plan.h"
#include "learner/algorithms/asynchronous_update.h"
#include "learner/losses/a3c_loss.h"

namespace greenroom {
namespace {

class A3cUpdate final : public AsynchronousUpdate {
 public:
  explicit A3cUpdate(Workshop& workshop) : A3cUpdate(workshop, OptionsOf<A3c>(workshop)) {}

 private:
  A3cUpdate(Workshop& workshop, const A3c& options)
      : AsynchronousUpdate(workshop, options.common), options_(options) {}

  Terms Loss(const TensorMap& batch, const Steps& steps,
             const ActorCritic::Rollout& rollout) override {
    const auto [returns, advantages] =
        Gae(steps, rollout.values, rollout.next_values, options_.common.gamma,
            options_.common.lambda, workshop_.form);
    const A3cResult result =
        A3cLoss({.advantages = advantages,
                 .returns = returns,
                 .old_values = options_.value_clip > 0 ? batch.at(kValue).squeeze(2) : returns,
                 .valid = steps.valid,
                 .log_probs = rollout.log_probs,
                 .entropy = rollout.entropy,
                 .values = rollout.values,
                 .count = workshop_.SharedCount(steps.valid)},
                {options_.common.policy_weight, options_.value_weight, options_.value_clip,
                 agent_.entropy_weight()});
    return {result.loss, returns, result.policy_loss, result.value_loss, result.entropy};
  }

  const A3c& options_;
};

const bool kRegistered = RegisterUpdate<A3cUpdate>("a3c", Replays::kEverywhere);

}  // namespace
}  // namespace greenroom
