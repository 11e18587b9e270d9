#include "learner/algorithms/pqn/plan.h"

#include "common/core/registry.h"
#include "learner/encoder.h"

namespace greenroom {
namespace {

constexpr double kActionValueGain = 0.1;

constexpr const char* kForImages = R"(
pqn: {epochs: 2}
)";

constexpr const char* kForAtari = R"(
pqn: {learning_rate: 2.5e-4, normalize_rewards: false, reward_clipping: clamp_one}
exploration: {epsilon: {start: 1, end: 0.01, steps: 100_000}}
)";

const bool kRegistered = Registry<AlgorithmDefinition>::Add(
    "pqn", {[] { return std::make_unique<Pqn>(); }, kForImages, kForAtari});

}  // namespace

void Pqn::SetDefaults(Config& config) const {
  config.network.hidden = {128, 128};
  config.network.activation = "relu";
  config.network.layer_norm = true;
  config.exploration.kind = "epsilon";
  config.exploration.epsilon = {.start = 1, .end = 0.01, .steps = 50'000};
}

void Pqn::Declare(Options options) {
  common.DeclareForValues(options);
  batches.Declare(options);
}

absl::Status Pqn::Resolve(Config& config) {
  GR_RETURN_IF_ERROR(config.network.RefuseActorCriticOptions());
  return batches.Resolve(config);
}

absl::StatusOr<Plan> Pqn::MakePlan(const Config& config, const EnvSpec& spec) const {
  GR_RETURN_IF_ERROR(CheckOneAction(config, spec, Space::Kind::kDiscrete));
  GR_RETURN_IF_ERROR(config.exploration.Check(spec.actions.front()));
  GR_ASSIGN_OR_RETURN(NetworkBuilder builder,
                      BeginNetwork(config, spec, common.normalize_observations));
  const NetworkOptions& shape = config.network;
  std::string trunk =
      builder.Hidden("critic", NetworkBuilder::kFeatures, shape.hidden, shape.activation);
  if (shape.lstm > 0) trunk = builder.Lstm(trunk, shape.lstm);
  builder.Dense(kActionValues, trunk, spec.actions.front().count, "none", kActionValueGain);
  const Head head = {"greedy", {builder.Masked(kActionValues)}};
  return Plan{.networks = {{kActorCritic, builder.plan()}},
              .policy = builder.Describe(spec, {head}, config.FrameStack()),
              .policy_network = kActorCritic,
              .chunk = {.table = kQueueTable,
                        .rows = common.rollout_steps,
                        .gamma = common.gamma,
                        .exploration = config.exploration.ToYaml()},
              .grants = batches.Grants(),
              .encoded_rows = batches.EncodedRows(config, common)};
}

}  // namespace greenroom
