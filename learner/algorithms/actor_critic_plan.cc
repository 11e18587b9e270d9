#include "learner/algorithms/actor_critic_plan.h"

#include <cmath>

#include "learner/encoder.h"

namespace greenroom {
namespace {

// A new policy is close to uniform, or to a mean of 0, whatever it sees.
constexpr double kPolicyGain = 0.01;

// The values of a leaf's head end as its name does: "logits" for "action", "logits/0" for
// "action/0".
Head AddHead(NetworkBuilder& builder, const std::string& trunk, const Space& action,
             double initial_std) {
  const std::string path = action.name.substr(std::min(action.name.find('/'), action.name.size()));
  const int64_t width = HeadWidth(action);
  if (action.kind != Space::Kind::kBox) {
    return {action.discrete() ? "categorical" : "multi_categorical",
            {builder.Dense("logits" + path, trunk, width, "none", kPolicyGain)}};
  }
  return {"gaussian",
          {builder.Dense("mean" + path, trunk, width, "none", kPolicyGain),
           builder.Parameter("log_std" + path, NetworkBuilder::kFeatures, width,
                             std::log(initial_std))}};
}

}  // namespace

void ActorCriticOptions::Declare(Options options) {
  options.Add("rollout_steps", rollout_steps, "Rows in a chunk, for each environment.")
      .Between(1, 1'000'000);
  options.Add("gamma", gamma, "The discount for each step.").Between(0, 1);
  options.Add("lambda", lambda, "How far a trace reaches: 0 is one step, and 1 the whole rollout.")
      .Between(0, 1);
  options.Add("learning_rate", learning_rate, "Adam's step size.").AtLeast(0);
  options.Add("adam_epsilon", adam_epsilon, "Added to Adam's denominator.").Between(1e-30, 1);
  options
      .Add("max_grad_norm", max_grad_norm,
           "Gradients are scaled down to this norm. 0 turns it off.")
      .AtLeast(0);
  options.Add("policy_weight", policy_weight, "Weight of the policy loss.").AtLeast(0);
  options.Add("entropy_weight", entropy_weight, "Weight of the entropy bonus.").AtLeast(0);
  options
      .Add("normalize_observations", normalize_observations,
           "Give a box of floats zero mean and unit variance, within ±10.")
      .Fixed();
  options
      .Add("normalize_rewards", normalize_rewards,
           "Divide rewards by the standard deviation of the discounted return, within ±10.")
      .Fixed();
  options
      .Add("reward_clipping", reward_clipping,
           "`clamp_one` clips to ±1; `soft_asymmetric` is 5·tanh(r/5), times 0.3 below 0. It comes "
           "after "
           "normalisation.")
      .OneOf({"none", "clamp_one", "soft_asymmetric"});
}

absl::StatusOr<Plan> PlanActorCritic(const Config& config, const EnvSpec& spec,
                                     const ActorCriticOptions& options, const GrantRules& grants) {
  const NetworkOptions& shape = config.network;
  GR_ASSIGN_OR_RETURN(NetworkBuilder builder,
                      BeginNetwork(config, spec, options.normalize_observations));
  const std::string features = NetworkBuilder::kFeatures;
  const std::string actor =
      builder.Hidden(shape.shared ? "shared" : "actor", features, shape.hidden, shape.activation);
  std::vector<Head> heads;
  heads.reserve(spec.actions.size());
  for (const Space& action : spec.actions)
    heads.push_back(AddHead(builder, actor, action, shape.initial_std));
  builder.Dense(kValue,
                shape.shared
                    ? actor
                    : builder.Hidden("critic", features, shape.CriticWidths(), shape.activation),
                1, "none", 1);

  return Plan{.networks = {{kActorCritic, builder.plan()}},
              .policy = {spec, Slice(builder.plan().graph, {}, ParametersOf(heads)), heads,
                         config.FrameStack()},
              .policy_network = kActorCritic,
              .chunk = {kQueueTable, options.rollout_steps, options.gamma, {kLogProb}},
              .grants = grants};
}

}  // namespace greenroom
