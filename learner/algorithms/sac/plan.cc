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
      .AtLeast(0);
  options.Add("target_entropy", target_entropy,
              "What it is tuned to keep. By default, -1 for each number of the action.");
}

absl::StatusOr<Plan> Sac::MakePlan(const Config& config, const EnvSpec& spec) const {
  GR_ASSIGN_OR_RETURN(Plan plan,
                      PlanActorAndCritic(config, spec, "squashed_gaussian", {"q1", "q2"}));
  NetworkBuilder temperature(Schema{{"unused", {}}});
  temperature.Parameter("log", "unused", 1, std::log(initial_temperature));
  plan.networks["temperature"] = temperature.plan();
  return plan;
}

namespace {

const std::string kForImages = ContinuousAlgorithm::ForImages("sac");
const bool kRegistered = Registry<AlgorithmDefinition>::Add(
    "sac", {[] { return std::make_unique<Sac>(); }, kForImages.c_str()});

}  // namespace
}  // namespace greenroom
