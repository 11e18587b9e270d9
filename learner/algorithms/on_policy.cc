#include "learner/algorithms/on_policy.h"

#include "ATen/ATen.h"

#include "learner/encoder.h"
#include "learner/nn/fused/backward.h"

namespace greenroom {
namespace {

// It only keeps the scale finite, and so is below the variance of any task's returns.
constexpr double kVarianceEpsilon = 1e-40;

// Each episode's rewards so far, summed as r + gamma · sum. A row that is not valid restarts the
// sum.
Tensor RunningReturns(const Steps& steps, const Tensor& carried, double gamma, Form form) {
  const Tensor terms = at::cat({carried, steps.rewards});
  const Tensor factors = at::cat({at::zeros_like(carried), gamma * steps.valid});
  return TracedSum(terms.flip(0), factors.flip(0), form).flip(0).slice(0, 1);
}

}  // namespace

OnPolicyAgent::OnPolicyAgent(Workshop& workshop, const ActorCriticOptions& options)
    : workshop_(workshop),
      options_(options),
      network_(workshop.networks.at(kActorCritic)),
      features_(workshop),
      encoder_(features_.Encoder(kActorCritic, Network::Weights::kLearned)),
      adam_(network_.parameters(),
            {.epsilon = options.adam_epsilon, .max_gradient_norm = options.max_grad_norm},
            workshop.collective),
      learning_rate_(workshop.Scalar(0)),
      entropy_weight_(workshop.Scalar(0)) {
  if (workshop.plan.policy.state_size > 0)
    memory_.emplace(network_, Network::Weights::kLearned, workshop.form);
  if (options.normalize_rewards) return_moments_.emplace(1, workshop.device);
  if (options.warm_up_steps.value_or(0) == 0) return;
  const Parameters& parameters = network_.parameters();
  of_policy_ = at::zeros_like(parameters.values());
  held_back_ = of_policy_.clone();
  const Schema published = InferTypes(workshop.plan.policy).value().weights;
  for (const auto& [name, flags] : parameters.Split(of_policy_))
    flags.fill_(published.contains(name));
}

Tensor OnPolicyAgent::Remember(const Tensor& features, const Tensor& state,
                               const Tensor& valid) const {
  if (!memory_) return features;
  Tensors parts = SplitTrunk(features);
  parts[0] = memory_->Unroll(parts[0], state, valid.view({-1, state.size(0)})).outputs;
  return parts.size() == 1 ? parts[0] : at::cat(parts, 1);
}

std::vector<std::string> OnPolicyAgent::TrunkNames() const {
  if (critic_state_ > 0) return {trunk(), kCriticState};
  return {trunk()};
}

Tensors OnPolicyAgent::SplitTrunk(const Tensor& trunk) const {
  if (critic_state_ == 0) return {trunk};
  const int64_t own = trunk.size(1) - critic_state_;
  return {trunk.slice(1, 0, own).contiguous(), trunk.slice(1, own).contiguous()};
}

void OnPolicyAgent::FollowSchedules(int64_t env_steps) {
  learning_rate_.fill_(options_.learning_rate.At(env_steps));
  entropy_weight_.fill_(options_.entropy_weight.At(env_steps));
  workshop_.metrics.Add("learning_rate", learning_rate_);
  if (!held_back_.defined()) return;
  // The policy stands still for the first half, and gathers speed in the second.
  const double done =
      static_cast<double>(env_steps) / static_cast<double>(options_.warm_up_steps.value_or(1));
  held_back_.copy_(of_policy_ * std::clamp(2 - 2 * done, 0.0, 1.0));
}

Steps OnPolicyAgent::PrepareSteps(const TensorMap& batch) {
  Steps steps = StepsOf(batch);
  if (return_moments_) {
    const Tensor returns =
        RunningReturns(steps, batch.at(kRunningReturn), options_.gamma, workshop_.form);
    return_moments_->Update(returns.reshape({-1, 1}), steps.valid.flatten(), workshop_.collective);
  }
  steps.rewards = LearnedRewards(steps.rewards);
  return steps;
}

Tensor OnPolicyAgent::RewardScale() const {
  if (!return_moments_) return {};
  return (return_moments_->variance() + kVarianceEpsilon).rsqrt().to(at::kFloat);
}

Tensor OnPolicyAgent::LearnedRewards(Tensor rewards) const {
  if (return_moments_) rewards = (rewards * RewardScale()).clamp(-kRewardLimit, kRewardLimit);
  return ClipRewards(rewards, options_.reward_clipping);
}

Tensor OnPolicyAgent::TrunkOfInputs(const Tensors& inputs, const Tensor& state, const Tensor& valid,
                                    int64_t batch_size) const {
  const at::NoGradGuard no_gradients;
  const int64_t count = inputs.front().size(0);
  const int64_t size =
      HasCostlyEncoder(workshop_.plan.policy.graph) ? workshop_.Share(batch_size) : count;
  Tensors parts;
  for (int64_t start = 0; start < count; start += size) {
    parts.push_back(Encode(Narrow(inputs, start, std::min(size, count - start))));
  }
  return Remember(parts.size() == 1 ? parts[0] : at::cat(parts), state, valid);
}

Tensors OnPolicyAgent::Actions(const TensorMap& batch) const {
  Tensors actions;
  for (const Space& space : workshop_.plan.policy.spec.actions)
    actions.push_back(batch.at(space.name).flatten(0, 1));
  return actions;
}

void OnPolicyAgent::Minimize(const Tensor& loss) {
  Backpropagate(loss, workshop_.form);
  workshop_.metrics.Add("loss", loss);
  // Adam still sees the whole gradient, so its moments are right once the policy is let go.
  const Tensor& weights = network_.parameters().values();
  const Tensor before = held_back_.defined() ? weights.clone() : Tensor();
  workshop_.metrics.Add("grad_norm", adam_.Step(learning_rate_, workshop_.form));
  if (before.defined()) weights.lerp_(before, held_back_);
}

void OnPolicyAgent::ReportFit(const Tensor& values, const Tensor& returns, const Tensor& valid) {
  const at::NoGradGuard no_gradients;
  const auto variance = [&](const Tensor& x) {
    return MaskedMean((x - MaskedMean(x, valid)).square(), valid);
  };
  const Tensor total = variance(returns);
  workshop_.metrics.Add("explained_variance",
                        at::where(total > 0, 1 - variance(returns - values) / total, 0));
}

TensorMap OnPolicyAgent::State() const {
  TensorMap state;
  Nest("adam", adam_.State(), state);
  features_.AddState(state);
  if (return_moments_) Nest("returns", return_moments_->State(), state);
  return state;
}

}  // namespace greenroom
