#include "learner/algorithms/sac/plan.h"

#include <cmath>

#include "common/core/registry.h"

namespace greenroom {

void Sac::SetDefaults(Config& config) const {
  ContinuousAlgorithm::SetDefaults(config);
  config.replay.table.sampler = "uniform";
}

void Sac::Declare(Options options) {
  ContinuousAlgorithm::Declare(options);
  options.Add("initial_temperature", initial_temperature, "The first weight of entropy.")
      .Above(0)
      .Fixed();
  options
      .Add("temperature_learning_rate", temperature_learning_rate,
           "Adam's step size, for its logarithm. 0 fixes it.")
      .AtLeast(0)
      .Live();
  options
      .Add("target_entropy", target_entropy,
           "What it is tuned to keep. By default, -1 for each number of the action.")
      .Live();
  options.Add("policy_delay", policy_delay, "Steps of the critics for each of the actor.")
      .AtLeast(1);
  support.Declare(options, 1);
  DeclareSequences(options);
}

absl::Status Sac::Resolve(Config& config) {
  GR_RETURN_IF_ERROR(support.Check(config, gamma));
  GR_RETURN_IF_ERROR(ContinuousAlgorithm::Resolve(config));
  if (config.network.lstm == 0) return absl::OkStatus();
  if (support.atoms > 1 || policy_delay > 1)
    return Invalid("sac.atoms and sac.policy_delay must be 1 with network.lstm; use frame_stack");
  return ResolveSequences(n_step, config);
}

absl::StatusOr<Plan> Sac::MakePlan(const Config& config, const EnvSpec& spec) const {
  GR_ASSIGN_OR_RETURN(Plan plan, PlanActorAndCritic(config, spec, "squashed_gaussian", {"q1", "q2"},
                                                    support.atoms));
  NetworkBuilder temperature(Schema{{"unused", {}}});
  temperature.Parameter("log", "unused", 1, std::log(initial_temperature));
  plan.networks["temperature"] = temperature.plan();
  return plan;
}

namespace {

const std::string kForImages = ContinuousAlgorithm::ForImages("sac");
// An item is then 16 steps, of which 8 are new.
constexpr const char* kForMemory = R"(
sac: {batch_size: 16, rollout_steps: 16, updates_per_policy: 4}
replay: {capacity: 100_000, min_size: 125, samples_per_insert: 16}
)";

const bool kRegistered =
    Registry<AlgorithmDefinition>::Add("sac", {.make = [] { return std::make_unique<Sac>(); },
                                               .for_images = kForImages.c_str(),
                                               .for_memory = kForMemory});

}  // namespace
}  // namespace greenroom
