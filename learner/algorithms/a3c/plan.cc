#include "learner/algorithms/a3c/plan.h"

namespace greenroom {

A3c::A3c() {
  common = {.rollout_steps = 16,
            .learning_rate = Schedule::Constant(7e-4),
            .max_grad_norm = 0.5,
            .entropy_weight = Schedule::Constant(0.001)};
}

void A3c::Declare(Options options) {
  AsynchronousAlgorithm::Declare(options);
  options.Add("value_weight", value_weight, "Weight of the squared value error.").AtLeast(0);
  options
      .Add("value_clip", value_clip,
           "How far a value is rewarded for moving from the actor's own. 0 turns it off.")
      .AtLeast(0);
}

absl::StatusOr<Plan> A3c::MakePlan(const Config& config, const EnvSpec& spec) const {
  GR_ASSIGN_OR_RETURN(Plan plan, AsynchronousAlgorithm::MakePlan(config, spec));
  if (value_clip > 0) {
    plan.policy.graph = plan.networks.at(kActorCritic).graph;
    plan.chunk.recorded.emplace_back(kValue);
  }
  return plan;
}

namespace {

constexpr const char* kForImages = R"(
a3c: {entropy_weight: 0.01}
)";

constexpr const char* kForAtari = R"(
a3c: {normalize_rewards: false, reward_clipping: clamp_one}
)";

constexpr const char* kForPool = R"(
a3c: {entropy_weight: 0.1}
)";

const bool kRegistered = Registry<AlgorithmDefinition>::Add(
    "a3c", {[] { return std::make_unique<A3c>(); }, kForImages, kForAtari, kForPool});

}  // namespace
}  // namespace greenroom
