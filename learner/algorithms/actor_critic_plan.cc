#include "learner/algorithms/actor_critic_plan.h"

#include <cmath>

#include "learner/encoder.h"
#include "learner/group/shares.h"

namespace greenroom {
namespace {

// A new policy is close to uniform, or to a mean of 0, whatever it sees.
constexpr double kPolicyGain = 0.01;

// The values of a leaf's head end as its name does: "logits" for "action", "logits/0" for
// "action/0".
Head AddHead(NetworkBuilder& builder, const std::string& trunk, const Space& action,
             double initial_std, int64_t& flags_used) {
  const std::string path = action.name.substr(std::min(action.name.find('/'), action.name.size()));
  const int64_t width = HeadWidth(action);
  if (action.kind != Space::Kind::kBox) {
    return {action.discrete() ? "categorical" : "multi_categorical",
            {builder.Masked(builder.Dense("logits" + path, trunk, width, "none", kPolicyGain),
                            std::exchange(flags_used, flags_used + width))}};
  }
  return {"gaussian",
          {builder.Dense("mean" + path, trunk, width, "none", kPolicyGain),
           builder.Parameter("log_std" + path,
                             trunk == NetworkBuilder::kMemory ? trunk : NetworkBuilder::kFeatures,
                             width, std::log(initial_std))}};
}

}  // namespace

void ActorCriticOptions::Declare(Options options) {
  DeclareForValues(options);
  options.Add("policy_weight", policy_weight, "Weight of the policy loss.").AtLeast(0);
  options.Add("entropy_weight", entropy_weight, "Weight of the entropy bonus.").AtLeast(0).Live();
  options
      .Add("warm_up_steps", warm_up_steps,
           "Steps in which the [policy is held back](running.md#warm-starts) while its values are "
           "learned. By default 0, unless `init_from` has no values.")
      .AtLeast(0);
}

void ActorCriticOptions::DeclareForValues(Options options) {
  options.Add("rollout_steps", rollout_steps, "Rows in a chunk, for each environment.")
      .Between(1, 1'000'000);
  options.Add("gamma", gamma, "The discount for each step.").Between(0, 1);
  options.Add("lambda", lambda, "How far a trace reaches: 0 is one step, and 1 the whole rollout.")
      .Between(0, 1);
  options.Add("learning_rate", learning_rate, "Adam's step size.").AtLeast(0).Live();
  options.Add("adam_epsilon", adam_epsilon, "Added to Adam's denominator.").Between(1e-30, 1);
  options
      .Add("max_grad_norm", max_grad_norm,
           "Gradients are scaled down to this norm. 0 turns it off.")
      .AtLeast(0);
  options
      .Add("normalize_observations", normalize_observations,
           "Give an image or a box of floats zero mean and unit variance, within ±10.")
      .Fixed();
  options
      .Add("normalize_rewards", normalize_rewards,
           "Divide rewards by the standard deviation of the discounted return, within ±10.")
      .Fixed();
  options
      .Add("reward_clipping", reward_clipping,
           "`clamp_one` clips to ±1; `soft_asymmetric` is 5·tanh(r/5), times 0.3 below 0. It comes "
           "after normalisation.")
      .OneOf({"none", "clamp_one", "soft_asymmetric"});
}

void MinibatchOptions::Declare(Options options) {
  options
      .Add("chunks_per_batch", chunks_per_batch,
           "Chunks gathered for each policy. By default, `actors`.")
      .Between(1, 100'000);
  options.Add("max_lag", max_lag, "How many policies old a chunk may be. 0 is strictly on-policy.")
      .Between(0, 1e6);
  options.Add("epochs", epochs, "Passes over each batch.").Between(1, 1e6);
  options
      .Add("batch_size", batch_size, "The most rows in one optimiser step. A pass is split evenly.")
      .Between(1, 1e12);
}

absl::Status MinibatchOptions::Resolve(const Config& config) {
  if (!chunks_per_batch) chunks_per_batch = config.actors;
  const std::string& name = config.algorithm_name;
  GR_RETURN_IF_ERROR(CheckDivides(config, name + ".chunks_per_batch × envs_per_actor",
                                  *chunks_per_batch * config.envs_per_actor));
  return CheckDivides(config, name + ".batch_size", batch_size);
}

void AsynchronousAlgorithm::Declare(Options options) {
  common.Declare(options);
  options
      .Add("batch_size", batch_size,
           "Rows in one optimiser step: a multiple of `rollout_steps` × `envs_per_actor`. By "
           "default, one such chunk for each of `actors`.")
      .Between(1, 1e12);
  options
      .Add("max_lag", max_lag,
           "How many policies old a chunk may be. By default it grows with the live actors.")
      .Between(0, 1e6);
}

absl::Status AsynchronousAlgorithm::Resolve(Config& config) {
  const int64_t chunk = common.rollout_steps * config.envs_per_actor;
  if (!batch_size) batch_size = chunk * config.actors;
  if (*batch_size % chunk == 0) {
    return CheckDivides(config, config.algorithm_name + ".batch_size ÷ rollout_steps",
                        *batch_size / common.rollout_steps);
  }
  return Invalid(config.algorithm_name, ".batch_size (", *batch_size, ") must be a multiple of ",
                 config.algorithm_name, ".rollout_steps × ", "envs_per_actor (", chunk,
                 "), such as ", (*batch_size / chunk + 1) * chunk);
}

absl::StatusOr<Plan> AsynchronousAlgorithm::MakePlan(const Config& config,
                                                     const EnvSpec& spec) const {
  const int64_t chunk = common.rollout_steps * config.envs_per_actor;
  return PlanActorCritic(config, spec, common, {batch_size.value_or(chunk) / chunk, max_lag});
}

std::vector<Head> AddHeads(NetworkBuilder& builder, const std::string& trunk, const EnvSpec& spec,
                           double initial_std) {
  std::vector<Head> heads;
  heads.reserve(spec.actions.size());
  int64_t flags_used = 0;
  for (const Space& action : spec.actions)
    heads.push_back(AddHead(builder, trunk, action, initial_std, flags_used));
  return heads;
}

std::string AddPolicyLayers(NetworkBuilder& builder, const NetworkOptions& shape) {
  const std::string hidden =
      builder.Hidden(shape.shared || shape.lstm > 0 ? "shared" : "actor", NetworkBuilder::kFeatures,
                     shape.hidden, shape.activation);
  return shape.lstm > 0 ? builder.Lstm(hidden, shape.lstm) : hidden;
}

absl::StatusOr<Plan> PlanActorCritic(const Config& config, const EnvSpec& spec,
                                     const ActorCriticOptions& options, const GrantRules& grants) {
  const NetworkOptions& shape = config.network;
  GR_ASSIGN_OR_RETURN(NetworkBuilder builder,
                      BeginNetwork(config, spec, options.normalize_observations));
  const std::string features = NetworkBuilder::kFeatures;
  if (shape.lstm > 0 && !shape.critic_hidden.empty() && spec.critic_state == 0) {
    return Invalid(
        "network.critic_hidden has no use with network.lstm, which policy and value share");
  }
  const bool shared = shape.shared || shape.lstm > 0;
  const std::string actor = AddPolicyLayers(builder, shape);
  const std::vector<Head> heads = AddHeads(builder, actor, spec, shape.initial_std);
  std::string critic = shape.lstm > 0 ? actor : features;
  if (spec.critic_state > 0) {
    NetworkPlan informed = builder.plan();
    informed.inputs[kCriticState] = {DType::kFloat32, {spec.critic_state}};
    builder = NetworkBuilder::After(std::move(informed));
    critic = builder.Add({"concat", {critic, kCriticState}, {kCriticInputs}});
  }
  builder.Dense(kValue,
                shared && spec.critic_state == 0
                    ? actor
                    : builder.Hidden("critic", critic, shape.CriticWidths(), shape.activation),
                1, "none", 1);

  return Plan{.networks = {{kActorCritic, builder.plan()}},
              .policy = builder.Describe(spec, heads, config.FrameStack()),
              .policy_network = kActorCritic,
              .chunk = {kQueueTable, options.rollout_steps, options.gamma, {kLogProb}},
              .grants = grants};
}

}  // namespace greenroom
