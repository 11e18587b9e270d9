#include "learner/algorithms/td3/plan.h"

#include "common/core/registry.h"

namespace greenroom {

Td3::Td3() {
  target_period = policy_delay;
  target_rate = 0.01;
}

void Td3::SetDefaults(Config& config) const {
  ContinuousAlgorithm::SetDefaults(config);
  config.exploration.kind = "gaussian";
  config.replay.table.sampler = "uniform";
}

void Td3::Declare(Options options) {
  ContinuousAlgorithm::Declare(options);
  options.Add("policy_delay", policy_delay, "Steps of the critics for each of the actor.")
      .AtLeast(1);
  options.Add("target_noise", target_noise, "Standard deviation of the noise on a target's action.")
      .AtLeast(0);
  options.Add("target_noise_clip", target_noise_clip, "The most that this noise can be.")
      .AtLeast(0);
}

absl::StatusOr<Plan> Td3::MakePlan(const Config& config, const EnvSpec& spec) const {
  return PlanActorAndCritic(config, spec, "deterministic", {"q1", "q2"});
}

namespace {

const std::string kForImages = ContinuousAlgorithm::ForImages("td3");
const bool kRegistered = Registry<AlgorithmDefinition>::Add(
    "td3", {[] { return std::make_unique<Td3>(); }, kForImages.c_str()});

}  // namespace
}  // namespace greenroom
