#include "learner/algorithms/ppo/search_update.h"

#include "ATen/ATen.h"

#include "learner/losses/search_loss.h"

namespace greenroom {
namespace {

// The search's columns, under the names that a batch's own have.
TensorMap Stretches(const TensorMap& batch) {
  const std::string_view prefix = kSearchPrefix;
  TensorMap stretches;
  for (const auto& [name, tensor] : batch) {
    if (name.starts_with(prefix)) stretches[name.substr(prefix.size())] = tensor;
  }
  // Nothing valid follows a stretch's end, and that stops a trace just as well.
  stretches[kTruncated] = at::zeros_like(stretches.at(kValid));
  return stretches;
}

}  // namespace

SearchUpdate::SearchUpdate(Workshop& workshop, const Ppo& options, ActorCritic& agent)
    : workshop_(workshop),
      options_(options),
      agent_(agent),
      reward_scale_(workshop.networks.at(kActorCritic)
                        .parameters()
                        .named()
                        .at(absl::StrCat(kRewardScale, ".value"))) {}

void SearchUpdate::PublishRewardScale() {
  if (const Tensor scale = agent_.RewardScale(); scale.defined()) reward_scale_.copy_(scale);
}

PpoRows SearchUpdate::FollowStretches(const TensorMap& batch) {
  const TensorMap stretches = Stretches(batch);
  Steps steps = StepsOf(stretches);
  steps.rewards = agent_.LearnedRewards(steps.rewards);
  const int64_t length = steps.valid.size(0);
  const Tensors inputs = agent_.Inputs(stretches);
  const Tensor all_values =
      agent_.ValuesOfInputs(inputs, {}, steps.valid, options_.batches.batch_size)
          .view({length + 1, -1});
  const Tensor values = all_values.narrow(0, 0, length);
  const Targets targets = Gae(steps, values, all_values.narrow(0, 1, length), options_.common.gamma,
                              options_.common.lambda, workshop_.form);
  workshop_.metrics.Add("search_filled", steps.valid.mean());
  return {.inputs = Narrow(inputs, 0, steps.valid.numel()),
          .values = values.flatten(),
          .returns = targets.returns.flatten(),
          .valid = steps.valid.flatten(),
          .policy = {batch.at(kSearchMean).flatten(0, 1), batch.at(kSearchLogStd).flatten(0, 1)}};
}

void SearchUpdate::Imitate(const PpoRows& rows) {
  const auto [policy, values] = agent_.Forward(agent_.Encode(rows.inputs));
  Tensors means;
  Tensors log_stds;
  for (size_t i = 0; i < policy.size(); ++i) (i % 2 == 0 ? means : log_stds).push_back(policy[i]);
  const SearchResult result = SearchLoss({.search_mean = rows.policy[0],
                                          .search_log_std = rows.policy[1],
                                          .old_values = rows.values,
                                          .returns = rows.returns,
                                          .valid = rows.valid,
                                          .mean = at::cat(means, 1),
                                          .log_std = at::cat(log_stds, 1),
                                          .values = values,
                                          .count = workshop_.SharedCount(rows.valid)},
                                         {.value_clip = options_.value_clip,
                                          .value = options_.value_weight,
                                          .imitation = options_.search.imitation_weight,
                                          .entropy_share = options_.search.entropy_share});
  agent_.Minimize(result.loss);
  workshop_.metrics.Add(SearchResult::kNames, result.statistics);
}

}  // namespace greenroom
