#include "learner/algorithms/r2d2/plan.h"

#include "common/core/registry.h"

namespace greenroom {

R2d2::R2d2() {
  n_step = 5;
  burn_in = 4;
  batch_size = 16;
  learning_rate = Schedule::Constant(2e-3);
  max_grad_norm = 10;
  target_period = 25;
  target_rate = 1;
  rollout_steps = 32;
  updates_per_policy = 4;
}

void R2d2::SetDefaults(Config& config) const {
  OffPolicyAlgorithm::SetDefaults(config);
  config.envs_per_actor = 8;
  config.network.hidden = {64};
  config.network.lstm = 64;
  config.exploration.kind = "ladder";
  config.replay.table.capacity = 100'000;
  config.replay.table.min_size = 125;
  config.replay.table.samples_per_insert = 4;
  config.replay.table.alpha = 0.9;
  config.replay.beta = Schedule::Constant(0.6);
}

void R2d2::Declare(Options options) {
  OffPolicyAlgorithm::Declare(options);
  DeclareSequences(options);
  value_head.Declare(options);
  options
      .Add("rescale_values", rescale_values,
           "Learn sign(Q)·(√(abs(Q) + 1) − 1) + 0.001·Q in place of Q.")
      .Fixed();
  options
      .Add("max_priority_weight", max_priority_weight,
           "The share of an item's priority that is its largest error. The rest is its mean error.")
      .Between(0, 1);
}

absl::Status R2d2::Resolve(Config& config) {
  GR_RETURN_IF_ERROR(OffPolicyAlgorithm::Resolve(config));
  if (config.network.lstm == 0)
    return Invalid("r2d2 needs network.lstm above 0; with no memory, use dqn");
  return ResolveSequences(n_step, config);
}

absl::StatusOr<Plan> R2d2::MakePlan(const Config& config, const EnvSpec& spec) const {
  const NetworkOptions& shape = config.network;
  GR_ASSIGN_OR_RETURN(NetworkBuilder builder, BeginPolicy(config, spec, Space::Kind::kDiscrete));
  const std::string memory = builder.Lstm(
      builder.Hidden(kCritic, NetworkBuilder::kFeatures, shape.hidden, shape.activation),
      shape.lstm);
  value_head.Add(builder, memory, spec, 1);
  const Head head = {"greedy", {builder.Masked(kQ)}};
  Plan plan = PlanAround(config, spec, kCritic, builder, head);
  plan.networks["target_critic"] = builder.plan();
  return plan;
}

namespace {

constexpr const char* kForImages = R"(
r2d2: {learning_rate: 2.5e-4}
network: {lstm: 256}
replay: {capacity: 10_000}
)";

constexpr const char* kForAtari = R"(
eval: {every_steps: 100_000, episodes: 4}
)";

const bool kRegistered = Registry<AlgorithmDefinition>::Add(
    "r2d2", {[] { return std::make_unique<R2d2>(); }, kForImages, kForAtari});

}  // namespace
}  // namespace greenroom
