#include "learner/algorithms/actor_critic.h"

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

ActorCritic::ActorCritic(Workshop& workshop, const ActorCriticOptions& options)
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
  std::vector<std::string> outputs = ParametersOf(workshop.plan.policy.heads);
  outputs.emplace_back(kValue);
  if (workshop.plan.policy.state_size > 0) memory_.emplace(network_, Network::Weights::kLearned);
  const std::string trunk = memory_ ? NetworkBuilder::kMemory : NetworkBuilder::kFeatures;
  forward_ = network_.Compile(WithMask(trunk, workshop.plan.policy), outputs);
  values_ = network_.Compile({trunk}, {kValue}, Network::Weights::kFrozen);
  if (options.normalize_rewards) return_moments_.emplace(1, workshop.device);
}

void ActorCritic::FollowSchedules(int64_t env_steps) {
  learning_rate_.fill_(options_.learning_rate.At(env_steps));
  entropy_weight_.fill_(options_.entropy_weight.At(env_steps));
  workshop_.metrics.Add("learning_rate", learning_rate_);
}

Steps ActorCritic::PrepareSteps(const TensorMap& batch) {
  Steps steps = StepsOf(batch);
  if (return_moments_) {
    const Tensor returns =
        RunningReturns(steps, batch.at(kRunningReturn), options_.gamma, workshop_.form);
    return_moments_->Update(returns.reshape({-1, 1}), steps.valid.flatten(), workshop_.collective);
  }
  steps.rewards = LearnedRewards(steps.rewards);
  return steps;
}

Tensor ActorCritic::RewardScale() const {
  if (!return_moments_) return {};
  return (return_moments_->variance() + kVarianceEpsilon).rsqrt().to(at::kFloat);
}

Tensor ActorCritic::LearnedRewards(Tensor rewards) const {
  if (return_moments_) rewards = (rewards * RewardScale()).clamp(-kRewardLimit, kRewardLimit);
  return ClipRewards(rewards, options_.reward_clipping);
}

ActorCritic::Output ActorCritic::Forward(const Tensor& features, const Tensors& masks) const {
  Tensors outputs = forward_(WithMask(features, masks));
  const Tensor values = outputs.back().view(-1);
  outputs.pop_back();
  return {std::move(outputs), values};
}

Tensor ActorCritic::Values(const Tensor& features) const {
  return values_({features.detach()})[0].view(-1);
}

Tensor ActorCritic::ValuesOfInputs(const Tensors& inputs, const Tensor& state, const Tensor& valid,
                                   int64_t batch_size) const {
  const at::NoGradGuard no_gradients;
  const int64_t count = inputs.front().size(0);
  const int64_t size =
      EncodesImages(workshop_.plan.policy.graph) ? workshop_.Share(batch_size) : count;
  Tensors parts;
  for (int64_t start = 0; start < count; start += size) {
    parts.push_back(Encode(Narrow(inputs, start, std::min(size, count - start))));
  }
  return Values(Remember(parts.size() == 1 ? parts[0] : at::cat(parts), state, valid));
}

Tensors ActorCritic::Actions(const TensorMap& batch) const {
  Tensors actions;
  for (const Space& space : workshop_.plan.policy.spec.actions)
    actions.push_back(batch.at(space.name).flatten(0, 1));
  return actions;
}

ActionStatistics ActorCritic::Evaluate(const Tensors& policy, const Tensors& actions,
                                       const Tensors& old_policy) const {
  const PolicyDescription& description = workshop_.plan.policy;
  ActionStatistics total;
  int64_t first = 0;
  for (size_t i = 0; i < description.heads.size(); ++i) {
    const Head& head = description.heads[i];
    const Space& space = description.spec.actions[i];
    const int64_t end = first + std::ssize(head.parameters);
    const auto own = [&](const Tensors& all) {
      return all.empty() ? all : Tensors(all.begin() + first, all.begin() + end);
    };
    Accumulate(space.multi_discrete()
                   ? EvaluateMultiCategorical(policy[first], space.counts, actions[i],
                                              own(old_policy), workshop_.form)
                   : EvaluateActions(head.distribution, own(policy), actions[i], own(old_policy),
                                     workshop_.form),
               total);
    first = end;
  }
  return total;
}

ActorCritic::Rollout ActorCritic::Replay(const TensorMap& batch, const Steps& steps) const {
  const Tensor features = Remember(Encode(Inputs(batch)), FirstState(batch), steps.valid);
  const int64_t rows = steps.valid.numel();
  const auto [policy, flat_values] = Forward(features.slice(0, 0, rows), Masks(batch));
  const ActionStatistics actions = Evaluate(policy, Actions(batch));
  const Tensor values = flat_values.view_as(steps.valid);
  const Tensor bootstrap = Values(features.slice(0, rows)).unsqueeze(0);
  return {actions.log_prob.view_as(values), actions.entropy.view_as(values), values,
          at::cat({values.detach().slice(0, 1), bootstrap})};
}

void ActorCritic::Minimize(const Tensor& loss) {
  Backpropagate(loss, workshop_.form);
  workshop_.metrics.Add("loss", loss);
  workshop_.metrics.Add("grad_norm", adam_.Step(learning_rate_, workshop_.form));
}

void ActorCritic::ReportFit(const Tensor& values, const Tensor& returns, const Tensor& valid) {
  const at::NoGradGuard no_gradients;
  const auto variance = [&](const Tensor& x) {
    return MaskedMean((x - MaskedMean(x, valid)).square(), valid);
  };
  const Tensor total = variance(returns);
  workshop_.metrics.Add("explained_variance",
                        at::where(total > 0, 1 - variance(returns - values) / total, 0));
}

TensorMap ActorCritic::State() const {
  TensorMap state;
  Nest("adam", adam_.State(), state);
  Nest("observations", features_.State(), state);
  Nest(kUnits, features_.Units(), state);
  if (return_moments_) Nest("returns", return_moments_->State(), state);
  return state;
}

}  // namespace greenroom
