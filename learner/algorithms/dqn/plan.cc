#include "learner/algorithms/dqn/plan.h"

#include "common/core/registry.h"

namespace greenroom {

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
  options.Add("dueling", dueling, "Action values are a state value plus advantages.").Fixed();
  options
      .Add("huber_delta", huber_delta,
           "Errors count as squares up to this size, and linearly beyond.")
      .Above(0);
  support.Declare(options, 1);
}

absl::Status Dqn::Resolve(Config& config) {
  GR_RETURN_IF_ERROR(support.Check(config, gamma));
  return OffPolicyAlgorithm::Resolve(config);
}

absl::StatusOr<Plan> Dqn::MakePlan(const Config& config, const EnvSpec& spec) const {
  constexpr double kGain = 0.1;
  GR_ASSIGN_OR_RETURN(NetworkBuilder builder, BeginPolicy(config, spec, Space::Kind::kDiscrete));
  const std::string trunk = builder.Hidden(kCritic, NetworkBuilder::kFeatures,
                                           config.network.hidden, config.network.activation);
  const std::string output = support.atoms > 1 ? "logits" : kQ;
  const int64_t width = spec.actions.front().count * support.atoms;
  if (dueling) {
    const std::string value = builder.Dense("value", trunk, support.atoms, "none", kGain);
    builder.Add(
        {"dueling", {value, builder.Dense("advantages", trunk, width, "none", kGain)}, {output}});
  } else {
    builder.Dense(output, trunk, width, "none", kGain);
  }
  if (support.atoms > 1) AddExpectation(builder, output, support.atoms);

  Plan plan = PlanAround(config, spec, kCritic, builder.plan(), {"greedy", {kQ}});
  plan.networks["target_critic"] = builder.plan();
  plan.chunk.recorded = {kQ};
  plan.chunk.action_values = kQ;
  return plan;
}

namespace {

const bool kRegistered =
    Registry<AlgorithmDefinition>::Add("dqn", {[] { return std::make_unique<Dqn>(); }});

}  // namespace
}  // namespace greenroom
