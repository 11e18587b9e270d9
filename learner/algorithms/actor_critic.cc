#include "learner/algorithms/actor_critic.h"

#include "ATen/ATen.h"

namespace greenroom {

ActionStatistics EvaluateHeads(const Workshop& workshop, const Tensors& policy,
                               const Tensors& actions, const Tensors& old_policy) {
  const PolicyDescription& description = workshop.plan.policy;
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
                                              own(old_policy), workshop.form)
                   : EvaluateActions(head.distribution, own(policy), actions[i], own(old_policy),
                                     workshop.form),
               total);
    first = end;
  }
  return total;
}

ActorCritic::ActorCritic(Workshop& workshop, const ActorCriticOptions& options)
    : OnPolicyAgent(workshop, options) {
  std::vector<std::string> outputs = ParametersOf(workshop.plan.policy.heads);
  outputs.emplace_back(kValue);
  std::vector<std::string> inputs = TrunkNames();
  values_ = network().Compile(inputs, {kValue}, Network::Weights::kFrozen);
  if (workshop.plan.policy.spec.masked()) inputs.emplace_back(kMask);
  forward_ = network().Compile(inputs, outputs);
}

ActorCritic::Output ActorCritic::Forward(const Tensor& features, const Tensors& masks) const {
  Tensors inputs = SplitTrunk(features);
  inputs.insert(inputs.end(), masks.begin(), masks.end());
  Tensors outputs = forward_(inputs);
  const Tensor values = outputs.back().view(-1);
  outputs.pop_back();
  return {std::move(outputs), values};
}

Tensor ActorCritic::Values(const Tensor& features) const {
  return values_(SplitTrunk(features.detach()))[0].view(-1);
}

Tensor ActorCritic::Barrier(const Tensors& policy) const {
  const PolicyDescription& description = workshop_.plan.policy;
  Tensor total = at::zeros({policy.front().size(0)}, policy.front().options());
  for (size_t i = 0, first = 0; i < description.heads.size();
       first += description.heads[i++].parameters.size()) {
    const Space& space = description.spec.actions[i];
    if (space.kind == Space::Kind::kBox) continue;
    for (const Tensor& logits :
         policy[first].split_with_sizes(space.discrete() ? Shape{space.count} : space.counts, 1))
      total = total + LogBarrier(logits);
  }
  return total;
}

ActorCritic::Rollout ActorCritic::Replay(const TensorMap& batch, const Steps& steps) const {
  const Tensor features = Trunk(Inputs(batch), FirstState(batch), steps.valid);
  const int64_t rows = steps.valid.numel();
  const auto [policy, flat_values] = Forward(features.slice(0, 0, rows), Masks(batch));
  const ActionStatistics actions = Evaluate(policy, Actions(batch));
  const Tensor values = flat_values.view_as(steps.valid);
  const Tensor bootstrap = Values(features.slice(0, rows)).unsqueeze(0);
  return {actions.log_prob.view_as(values), actions.entropy.view_as(values), values,
          at::cat({values.detach().slice(0, 1), bootstrap})};
}

}  // namespace greenroom
