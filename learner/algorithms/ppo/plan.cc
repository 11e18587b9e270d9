#include "learner/algorithms/ppo/plan.h"

#include "learner/group/shares.h"

namespace greenroom {

void Ppo::Declare(Options options) {
  common.Declare(options);
  options
      .Add("chunks_per_batch", chunks_per_batch,
           "Chunks gathered for each policy. By default, `actors`.")
      .Between(1, 100'000);
  options.Add("max_lag", max_lag, "How many policies old a chunk may be. 0 is strictly on-policy.")
      .Between(0, 1e6);
  options.Add("epochs", epochs, "Passes over each batch.").Between(1, 1e6);
  options
      .Add("batch_size", batch_size, "The most rows in one optimiser step. A pass is split evenly.")
      .Between(1, 1e12);
  options.Add("clip", clip, "How far from 1 a probability ratio is rewarded.").AtLeast(0);
  options.Add("value_clip", value_clip, "How far a value is rewarded for moving. 0 turns it off.")
      .AtLeast(0);
  options.Add("value_weight", value_weight, "Weight of the squared value error.").AtLeast(0);
  options
      .Add("kl_weight", kl_weight, "Weight of the KL penalty. By default 0, or 1 with `kl_target`.")
      .AtLeast(0);
  options
      .Add("kl_target", kl_target,
           "Adapts the penalty: its weight doubles after a batch whose KL is over 1.5 times this, "
           "and halves under two thirds of it.")
      .Above(0);
  options.Add("normalize_advantages", normalize_advantages,
              "Give each batch's advantages zero mean and unit variance.");
  search.Declare(options.Section("search"));
}

absl::Status Ppo::Resolve(Config& config) {
  if (!chunks_per_batch) chunks_per_batch = config.actors;
  GR_RETURN_IF_ERROR(CheckDivides(config, "ppo.chunks_per_batch × envs_per_actor",
                                  *chunks_per_batch * config.envs_per_actor));
  GR_RETURN_IF_ERROR(CheckDivides(config, "ppo.batch_size", batch_size));
  if (kl_target && kl_weight == 0)
    return Invalid("ppo.kl_target cannot adapt a ppo.kl_weight of 0");
  return search.Check(config);
}

absl::StatusOr<Plan> Ppo::MakePlan(const Config& config, const EnvSpec& spec) const {
  GR_ASSIGN_OR_RETURN(
      Plan plan, PlanActorCritic(config, spec, common, {chunks_per_batch.value_or(1), max_lag}));
  // The KL is from the policy that acted, which the learner may no longer have.
  for (const std::string& name : ParametersOf(plan.policy.heads))
    plan.chunk.recorded.push_back(name);
  plan.encoded_rows =
      config.network.lstm > 0 ? std::max(batch_size, common.rollout_steps) : batch_size;
  if (search.enabled()) GR_RETURN_IF_ERROR(search.AddTo(plan, common));
  return plan;
}

namespace {

const bool kRegistered =
    Registry<AlgorithmDefinition>::Add("ppo", {[] { return std::make_unique<Ppo>(); }});

}  // namespace
}  // namespace greenroom
