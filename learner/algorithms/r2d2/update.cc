// R2D2 (Kapturowski et al., 2019): double Q-learning on sequences, from their stored states.
#include "ATen/ATen.h"

#include "learner/algorithms/memory.h"
#include "learner/algorithms/off_policy.h"
#include "learner/algorithms/r2d2/plan.h"
#include "learner/losses/sequence_loss.h"

namespace greenroom {
namespace {

class RecurrentCritic {
 public:
  RecurrentCritic(const Workshop& workshop, const std::string& name, Function encoder,
                  Network::Weights weights)
      : encoder_(std::move(encoder)),
        memory_(workshop.networks.at(name), weights, workshop.form),
        head_(workshop.networks.at(name).Compile(
            WithMask(NetworkBuilder::kMemory, workshop.plan.policy),
            {kQ, workshop.plan.policy.heads.front().parameters.front()}, weights)) {}

  // For the rows after the burn-in: the action values, and the same under the masks.
  Tensors Values(const Sequences& batch, int64_t burn_in) const {
    Tensor state = batch.states[0];
    if (burn_in > 0) {
      const at::NoGradGuard no_gradients;
      state = memory_.Unroll(encoder_(Rows(batch.inputs, 0, burn_in))[0], state, batch.steps.valid)
                  .state;
    }
    const Tensor features = encoder_(Rows(batch.inputs, burn_in))[0];
    const Tensor outputs =
        memory_.Unroll(features, state, batch.steps.valid.slice(0, burn_in)).outputs;
    return head_(WithMask(outputs, Rows(batch.masks, burn_in)));
  }

 private:
  Function encoder_;
  Memory memory_;
  Function head_;
};

class R2d2Update final : public TableUpdate {
 public:
  explicit R2d2Update(Workshop& workshop)
      : TableUpdate(workshop, {{kCritic, &OptionsOf<R2d2>(workshop).learning_rate}},
                    OptionsOf<R2d2>(workshop).value_head.Layers(workshop.plan.policy.spec)),
        options_(OptionsOf<R2d2>(workshop)),
        online_(workshop, kCritic, encoder_, Network::Weights::kLearned),
        target_(workshop, "target_critic", target_encoder_, Network::Weights::kFrozen) {}

  Result Learn(const TensorMap& batch, int64_t env_steps) override {
    FollowSchedules(env_steps);
    return LearnSequences(batch, std::bind_front(&R2d2Update::Step, this));
  }

 private:
  Tensor Step(const Sequences& batch) {
    const int64_t burn_in = options_.burn_in;
    const int64_t width = batch.states.size(1);
    const Tensors online = online_.Values(batch, burn_in);
    const Tensor best = online[1].detach().argmax(1, true);
    const Tensor state_values = target_.Values(batch, burn_in)[0].gather(1, best).view({-1, width});
    const Tensor actions =
        batch.actions.narrow(0, burn_in, options_.sequence_length).reshape({-1, 1});
    const Tensor taken =
        online[0].narrow(0, 0, actions.size(0)).gather(1, actions).view({-1, width});

    const auto learned = [&](const Tensor& x) { return x.slice(0, burn_in); };
    const Steps steps = {learned(batch.steps.rewards),
                         learned(batch.steps.terminated),
                         {},
                         learned(batch.steps.valid)};
    const SequenceResult result = SequenceLoss(
        {steps, state_values, batch.weights[0], taken},
        {options_.gamma, options_.n_step, options_.rescale_values, options_.max_priority_weight});
    Minimize(kCritic, result.loss);
    const Tensor values = options_.rescale_values ? Unscale(taken.detach()) : taken.detach();
    workshop_.metrics.Add("mean_q",
                          Raw(MaskedMean(values, steps.valid.narrow(0, 0, values.size(0)))));
    return result.priorities;
  }

  const R2d2& options_;
  RecurrentCritic online_;
  RecurrentCritic target_;
};

const bool kRegistered = RegisterUpdate<R2d2Update>("r2d2", Replays::kEverywhere);

}  // namespace
}  // namespace greenroom
