#include "learner/algorithms/iql/plan.h"

#include "common/core/registry.h"

namespace greenroom {

Iql::Iql() {
  batch_size = 256;
  updates_per_policy = 20;
  // Ten times the usual, which is safe where no value of an unseen action can run away.
  target_rate = 0.05;
}

void Iql::Declare(Options options) {
  ContinuousAlgorithm::Declare(options);
  options
      .Add("expectile", expectile,
           "Where a state's value lies among its actions': 0.5 is their mean, and 1 the best.")
      .Between(0.5, 1);
  options
      .Add("inverse_temperature", inverse_temperature,
           "How much more a better action is imitated. 0 is plain cloning.")
      .AtLeast(0);
  options.Add("max_weight", max_weight, "The most that one action counts for.").AtLeast(1);
  options
      .Add("average_updates", average_updates,
           "The result has the [mean weights](algorithms/dqn.md#the-update) of about this many "
           "updates.")
      .AtLeast(0);
}

absl::StatusOr<Plan> Iql::MakePlan(const Config& config, const EnvSpec& spec) const {
  const bool discrete = spec.actions.front().discrete();
  GR_ASSIGN_OR_RETURN(
      Plan plan,
      PlanActorAndCritic(config, spec, discrete ? "categorical" : "gaussian", {"q1", "q2"}));
  NetworkBuilder critic = NetworkBuilder::After(plan.networks.at(kCritic));
  const NetworkOptions& shape = config.network;
  const std::string input = spec.critic_state > 0 ? kCriticInputs : NetworkBuilder::kFeatures;
  critic.Dense(kStateValue,
               critic.Hidden(kStateValue, input, shape.CriticWidths(), shape.activation), 1, "none",
               kValueGain);
  plan.networks[kCritic] = plan.networks["target_critic"] = critic.plan();
  plan.average_updates = average_updates;
  return plan;
}

namespace {

constexpr const char* kForImages = R"(
iql: {batch_size: 64, learning_rate: 3e-4, critic_learning_rate: 3e-4, updates_per_policy: 10}
network: {hidden: [256, 256]}
eval: {every_steps: 1000}
)";

const bool kRegistered =
    Registry<AlgorithmDefinition>::Add("iql", {[] { return std::make_unique<Iql>(); }, kForImages});

}  // namespace
}  // namespace greenroom
