#include "learner/algorithms/impala/plan.h"

namespace greenroom {

Impala::Impala() {
  common = {.rollout_steps = 16,
            .learning_rate = Schedule::Constant(1e-3),
            .max_grad_norm = 40,
            .entropy_weight = Schedule::Constant(0.001)};
}

void Impala::Declare(Options options) {
  AsynchronousAlgorithm::Declare(options);
  options.Add("baseline_weight", baseline_weight, "Weight of half the squared value error.")
      .AtLeast(0);
  options.Add("rho_clip", rho_clip, "The largest importance weight in the value's target.")
      .Above(0);
  options.Add("c_clip", c_clip, "The largest importance weight in the trace.").Above(0);
  options
      .Add("policy_rho_clip", policy_rho_clip,
           "The largest importance weight in the policy gradient.")
      .Above(0);
}

namespace {

constexpr const char* kForImages = R"(
impala: {learning_rate: 6e-4, entropy_weight: 0.01}
)";

constexpr const char* kForAtari = R"(
impala: {normalize_rewards: false, reward_clipping: clamp_one}
)";

constexpr const char* kForPool = R"(
impala: {entropy_weight: 0.1}
)";

const bool kRegistered = Registry<AlgorithmDefinition>::Add(
    "impala", {[] { return std::make_unique<Impala>(); }, kForImages, kForAtari, kForPool});

}  // namespace
}  // namespace greenroom
