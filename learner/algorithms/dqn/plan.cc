#include "learner/algorithms/dqn/plan.h"

#include "common/core/registry.h"
#include "learner/store/units.h"

namespace greenroom {

namespace {

constexpr int64_t kAverageUpdates = 2000;

}  // namespace

Dqn::Dqn() {
  n_step = 3;
  batch_size = 64;
  learning_rate = Schedule::Constant(5e-4);
  max_grad_norm = 10;
  target_period = 100;
  target_rate = 1;
}

void Dqn::SetDefaults(Config& config) const {
  OffPolicyAlgorithm::SetDefaults(config);
  config.envs_per_actor = 8;
  config.exploration.kind = "ladder";
  config.replay.table.samples_per_insert = 16;
}

void Dqn::Declare(Options options) {
  OffPolicyAlgorithm::Declare(options);
  options.Add("double", double_q,
              "The learned network picks the next action, and the target values it.");
  value_head.Declare(options);
  options
      .Add("huber_delta", huber_delta,
           "Errors count as squares up to this size, and linearly beyond. 0 squares them all.")
      .AtLeast(0);
  options
      .Add("average_updates", average_updates,
           "The policy that is evaluated and saved is a mean of the weights over about this many "
           "updates. 0 takes the latest. By default 2000, or with a `huber_delta`, 0.")
      .AtLeast(0);
  support.Declare(options, 1);
}

absl::Status Dqn::Resolve(Config& config) {
  GR_RETURN_IF_ERROR(support.Check(config, gamma));
  return OffPolicyAlgorithm::Resolve(config);
}

absl::StatusOr<Plan> Dqn::MakePlan(const Config& config, const EnvSpec& spec) const {
  GR_ASSIGN_OR_RETURN(NetworkBuilder builder, BeginPolicy(config, spec, Space::Kind::kDiscrete));
  const std::string trunk = builder.Hidden(kCritic, NetworkBuilder::kFeatures,
                                           config.network.hidden, config.network.activation);
  value_head.Add(builder, trunk, spec, support.atoms);
  std::string values = kQ;
  if (support.atoms == 1 && scale_rewards)
    values =
        builder.Add({"flatten", {kQ}, {kRawQ}}, {{"scale", {WeightRule::Kind::kStatistic, 1}}});
  const Head head = {"greedy", {builder.Masked(values)}};
  Plan plan = PlanAround(config, spec, kCritic, builder, head);
  plan.networks["target_critic"] = builder.plan();
  plan.average_updates = average_updates.value_or(huber_delta > 0 ? 0 : kAverageUpdates);
  plan.chunk.recorded = head.parameters;
  plan.chunk.action_values = head.parameters.front();
  return plan;
}

namespace {

constexpr const char* kForImages = R"(
dqn: {batch_size: 32, learning_rate: 2.5e-4, adam_epsilon: 1.5e-4, target_period: 250}
replay: {capacity: 100_000, samples_per_insert: 8}
)";

constexpr const char* kForAtari = R"(
dqn: {learning_rate: 1e-4, target_period: 500, clip_rewards: true, rollout_steps: 64,
      huber_delta: 1}
exploration: {kind: epsilon, epsilon: {start: 1, end: 0.01, steps: 100_000}, random_steps: 10_000}
replay: {capacity: 500_000, min_size: 10_000}
eval: {every_steps: 100_000, episodes: 4}
)";

const bool kRegistered = Registry<AlgorithmDefinition>::Add(
    "dqn", {[] { return std::make_unique<Dqn>(); }, kForImages, kForAtari});

}  // namespace
}  // namespace greenroom
