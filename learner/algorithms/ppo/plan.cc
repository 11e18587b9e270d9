#include "learner/algorithms/ppo/plan.h"

namespace greenroom {

void Ppo::Declare(Options options) {
  common.Declare(options);
  batches.Declare(options);
  options.Add("clip", clip, "How far from 1 a probability ratio is rewarded.").AtLeast(0).Live();
  options
      .Add("barrier_weight", barrier_weight,
           "Weight of a [penalty](games.md#mixed-play) that keeps each choice of a discrete action "
           "from becoming impossible.")
      .AtLeast(0);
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
  GR_RETURN_IF_ERROR(batches.Resolve(config));
  if (kl_target && kl_weight == 0)
    return Invalid("ppo.kl_target cannot adapt a ppo.kl_weight of 0");
  return search.Check(config);
}

absl::StatusOr<Plan> Ppo::MakePlan(const Config& config, const EnvSpec& spec) const {
  GR_ASSIGN_OR_RETURN(Plan plan, PlanActorCritic(config, spec, common, batches.Grants()));
  // The KL is from the policy that acted, which the learner may no longer have.
  for (const std::string& name : ParametersOf(plan.policy.heads))
    plan.chunk.recorded.push_back(name);
  plan.encoded_rows = batches.EncodedRows(config, common);
  if (search.enabled()) GR_RETURN_IF_ERROR(search.AddTo(plan, common));
  return plan;
}

namespace {

constexpr const char* kForImages = R"(
ppo: {rollout_steps: 64, epochs: 3, batch_size: 256, learning_rate: 7e-4, lambda: 0.9,
      entropy_weight: 0.01}
)";

constexpr const char* kForAtari = R"(
ppo: {epochs: 4, learning_rate: 2.5e-4, lambda: 0.95, clip: 0.1,
      normalize_rewards: false, reward_clipping: clamp_one}
)";

constexpr const char* kForPool = R"(
ppo: {entropy_weight: 0.1, epochs: 4, batch_size: 512}
)";

const bool kRegistered = Registry<AlgorithmDefinition>::Add(
    "ppo", {[] { return std::make_unique<Ppo>(); }, kForImages, kForAtari, kForPool});

}  // namespace
}  // namespace greenroom
