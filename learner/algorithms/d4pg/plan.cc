#include "learner/algorithms/d4pg/plan.h"

#include "common/core/registry.h"

namespace greenroom {

D4pg::D4pg() {
  n_step = 3;
  learning_rate = Schedule::Constant(3e-4);
  target_rate = 0.01;
}

void D4pg::SetDefaults(Config& config) const {
  ContinuousAlgorithm::SetDefaults(config);
  config.exploration.kind = "ou";
  config.exploration.stddev = Schedule::Constant(0.2);
}

void D4pg::Declare(Options options) {
  ContinuousAlgorithm::Declare(options);
  options
      .Add("critic_l2", critic_l2,
           "Weight of half the squares of the critic's weights. Biases go free.")
      .AtLeast(0);
  support.Declare(options, 2);
}

absl::Status D4pg::Resolve(Config& config) {
  GR_RETURN_IF_ERROR(support.Check(config, gamma));
  return ContinuousAlgorithm::Resolve(config);
}

absl::StatusOr<Plan> D4pg::MakePlan(const Config& config, const EnvSpec& spec) const {
  return PlanActorAndCritic(config, spec, "deterministic", {"logits"}, support.atoms);
}

namespace {

const std::string kForImages = ContinuousAlgorithm::ForImages("d4pg");
const bool kRegistered = Registry<AlgorithmDefinition>::Add(
    "d4pg", {[] { return std::make_unique<D4pg>(); }, kForImages.c_str()});

}  // namespace
}  // namespace greenroom
