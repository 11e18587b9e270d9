// IMPALA (Espeholt et al., 2018): one step on each batch, with V-trace correcting for its age.
#include "ATen/ATen.h"

#include "learner/algorithms/asynchronous_update.h"
#include "learner/algorithms/impala/plan.h"
#include "learner/losses/impala_loss.h"

namespace greenroom {
namespace {

class ImpalaUpdate final : public AsynchronousUpdate {
 public:
  explicit ImpalaUpdate(Workshop& workshop) : ImpalaUpdate(workshop, OptionsOf<Impala>(workshop)) {}

 private:
  ImpalaUpdate(Workshop& workshop, const Impala& options)
      : AsynchronousUpdate(workshop, options.common),
        vtrace_{options.common.gamma, options.common.lambda, options.rho_clip, options.c_clip,
                options.policy_rho_clip},
        weights_{options.common.policy_weight, options.baseline_weight, agent_.entropy_weight()} {}

  Terms Loss(const TensorMap& batch, const Steps& steps,
             const ActorCritic::Rollout& rollout) override {
    const ImpalaResult result = ImpalaLoss({.steps = steps,
                                            .behaviour_log_probs = batch.at(kLogProb),
                                            .next_values = rollout.next_values,
                                            .log_probs = rollout.log_probs,
                                            .entropy = rollout.entropy,
                                            .values = rollout.values},
                                           vtrace_, weights_, workshop_.form);
    return {result.loss, result.returns, result.policy_loss, result.value_loss, result.entropy};
  }

  const VTraceOptions vtrace_;
  const ImpalaWeights weights_;
};

const bool kRegistered = RegisterUpdate<ImpalaUpdate>("impala", Replays::kEverywhere);

}  // namespace
}  // namespace greenroom
