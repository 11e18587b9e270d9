#include "learner/algorithms/off_policy_plan.h"

#include <numbers>

#include "learner/algorithms/actor_critic_plan.h"
#include "learner/encoder.h"
#include "learner/group/shares.h"
#include "policy/acting/actions.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

constexpr double kActionGain = 0.01;
constexpr double kSecondsForAChunk = 1;
// Most games' screens compress well enough for a million to fit.
constexpr int64_t kReplayBytesForAtari = int64_t{4} << 30;

// The part of `network` that makes kFeatures from its encoder's inputs.
NetworkPlan EncoderOf(const NetworkPlan& network, const GraphTypes& types) {
  NetworkPlan encoder = {
      .graph = Slice(network.graph, network.encoder_inputs, {NetworkBuilder::kFeatures}),
      .weights = network.weights,
      .encoder_inputs = network.encoder_inputs,
      .layer_norm = network.layer_norm};
  for (const std::string& name : network.encoder_inputs)
    encoder.inputs[name] = types.values.at(name);
  return encoder;
}

// Joins the features with any kCriticState and any memory. The features go around the memory, so
// that one which has learned nothing yet does no harm.
std::string AddTrunk(NetworkBuilder& builder, const NetworkOptions& shape,
                     const std::string& name) {
  std::vector<std::string> parts = {NetworkBuilder::kFeatures};
  if (builder.plan().inputs.contains(kCriticState)) parts.emplace_back(kCriticState);
  if (shape.lstm > 0) {
    parts.push_back(builder.Lstm(
        builder.HiddenLayer(name + ".noted", parts.front(), shape.lstm, shape.activation),
        shape.lstm));
  }
  return parts.size() == 1 ? parts.front() : builder.Add({"concat", parts, {name}});
}

Head AddActorHead(NetworkBuilder& builder, const std::string& trunk, const EnvSpec& spec,
                  const std::string& kind) {
  const auto add = [&](const char* name, const char* activation) {
    return builder.Dense(name, trunk, HeadWidth(spec.actions.front()), activation, kActionGain);
  };
  if (kind == "deterministic") return {kind, {add("mean", "tanh")}};
  if (kind == "squashed_gaussian") return {kind, {add("mean", "none"), add("log_std", "none")}};
  return AddHeads(builder, trunk, spec, 1).front();
}

// The state and the action each pass through a layer of their own, and are added before the ReLU.
void AddCriticBranch(NetworkBuilder& builder, const NetworkOptions& shape, const std::string& input,
                     const std::string& output, int64_t units) {
  const std::vector<int64_t>& widths = shape.CriticWidths();
  const std::string state =
      builder.Dense(output + ".state", input, widths[0], "none", std::numbers::sqrt2);
  const std::string action =
      builder.Dense(output + ".action", kAction, widths[0], "none", std::numbers::sqrt2);
  const std::string joined = builder.AddRelu(output + ".joined", state, action);
  builder.Dense(
      output, builder.Hidden(output, joined, {widths.begin() + 1, widths.end()}, shape.activation),
      units, "none", kValueGain);
}

}  // namespace

void SupportOptions::Declare(Options options, int64_t least_atoms) {
  options
      .Add("atoms", atoms,
           least_atoms == 1 ? "Above 1, values are distributions on this many points, as in C51."
                            : "Points of the value distribution.")
      .Between(static_cast<double>(least_atoms), 4096)
      .Fixed();
  options.Add("v_min", v_min, "The lowest atom. By default it follows the rewards seen.");
  options.Add("v_max", v_max, "The highest atom. By default it follows the rewards seen.");
}

absl::Status SupportOptions::Check(const Config& config, double gamma) const {
  const std::string& name = config.algorithm_name;
  if (atoms == 1)
    return v_min || v_max ? Invalid(name, ".v_min and v_max need ", name, ".atoms above 1")
                          : absl::OkStatus();
  if (v_min && v_max && *v_min >= *v_max)
    return Invalid(name, ".v_min must be below ", name, ".v_max");
  if (gamma == 1 && !(v_min && v_max))
    return Invalid(name, ".gamma of 1 needs ", name, ".v_min and v_max");
  return absl::OkStatus();
}

void SequenceShape::DeclareSequences(Options options) {
  options
      .Add("sequence_length", sequence_length,
           "With a memory, the steps of an item that are learned from.")
      .Between(1, 10'000)
      .Fixed();
  options
      .Add("burn_in", burn_in, "Steps before those, which only bring the stored state up to date.")
      .Between(0, 10'000)
      .Fixed();
  options
      .Add("overlap", overlap, "Learned steps that an item shares with the next. By default, half.")
      .Between(0, 10'000)
      .Fixed();
}

absl::Status SequenceShape::ResolveSequences(int64_t n_step, Config& config) {
  const std::string& name = config.algorithm_name;
  if (stride() < 1) {
    return Invalid(name, ".overlap must be below ", name, ".sequence_length (", sequence_length,
                   ")");
  }
  overlap = sequence_length - stride();
  TableOptions& table = config.replay.table;
  table.length = burn_in + sequence_length + n_step - 1;
  table.stride = stride();
  table.transitions = false;
  // Otherwise episodes of one length could put every start on a final observation.
  table.start_anywhere = true;
  return absl::OkStatus();
}

void AddExpectation(NetworkBuilder& builder, const std::string& logits, int64_t atoms) {
  builder.Add({"expectation", {logits}, {kQ}, {{"atoms", atoms}}},
              {{"support", {WeightRule::Kind::kStatistic, 0}}});
}

void ActionValueHead::Declare(Options options) {
  options
      .Add("dueling", dueling,
           "Action values are a state value plus advantages. By default they are, unless actions "
           "are masked.")
      .Fixed();
}

void ActionValueHead::Add(NetworkBuilder& builder, const std::string& trunk, const EnvSpec& spec,
                          int64_t atoms) const {
  const std::string output = atoms > 1 ? kLogits : kQ;
  const int64_t width = spec.actions.front().count * atoms;
  if (Duels(spec)) {
    Node node = {"dueling",
                 {builder.Dense("value", trunk, atoms, "none", kValueGain),
                  builder.Dense("advantages", trunk, width, "none", kValueGain)},
                 {output}};
    if (builder.masked()) {
      node.op = "masked_dueling";
      node.inputs.emplace_back(kMask);
    }
    builder.Add(std::move(node));
  } else {
    builder.Dense(output, trunk, width, "none", kValueGain);
  }
  if (atoms > 1) AddExpectation(builder, output, atoms);
}

std::vector<std::string> ActionValueHead::Layers(const EnvSpec& spec) const {
  if (Duels(spec)) return {"value", "advantages"};
  return {kQ};
}

void OffPolicyAlgorithm::SetDefaults(Config& config) const {
  config.envs_per_actor = 4;
  config.network.hidden = {128, 128};
  config.network.activation = "relu";
  config.exploration.random_steps = config.replay.table.min_size = 1000;
  config.replay.table.samples_per_insert = 64;
  config.eval.every_steps = 5000;
}

void OffPolicyAlgorithm::Declare(Options options) {
  options.Add("gamma", gamma, "The discount for each step.").Between(0, 1);
  options.Add("n_step", n_step, "Steps of real reward in each target.").Between(1, 1000).Fixed();
  options.Add("batch_size", batch_size, "Items in one optimiser step.").Between(1, 1e6);
  options.Add("learning_rate", learning_rate, "Adam's step size, for the policy's network.")
      .AtLeast(0)
      .Live();
  options.Add("adam_epsilon", adam_epsilon, "Added to Adam's denominator.").Between(1e-30, 1);
  options
      .Add("max_grad_norm", max_grad_norm,
           "Gradients are scaled down to this norm. 0 turns it off.")
      .AtLeast(0);
  options
      .Add("target_period", target_period,
           "Optimiser steps between updates of the target networks.")
      .AtLeast(1);
  options.Add("target_rate", target_rate, "How far each of those moves them. 1 is a hard update.")
      .Between(0, 1);
  options
      .Add("normalize_observations", normalize_observations,
           "Give an image or a box of floats zero mean and unit variance, within ±10.")
      .Fixed();
  options.Add("clip_rewards", clip_rewards, "Clip rewards to ±1.");
  options
      .Add("scale_rewards", scale_rewards,
           "Learn from very small or large rewards in a [unit](algorithms.md#the-size-of-rewards) "
           "that suits them.")
      .Fixed();
  if (!offline()) {
    options.Add("rollout_steps", rollout_steps, "New rows in a chunk, for each environment.")
        .Between(1, 1e6);
  }
  options
      .Add("updates_per_policy", updates_per_policy,
           "Optimiser steps for each draw from replay, and each policy.")
      .Between(1, 1e4);
}

absl::Status OffPolicyAlgorithm::Resolve(Config& config) {
  GR_RETURN_IF_ERROR(CheckDivides(config, config.algorithm_name + ".batch_size", batch_size));
  TableOptions& table = config.replay.table;
  table.length = n_step;
  table.transitions = true;
  table.frame_stack = config.FrameStack();
  if (config.env.IsAtari() && !table.max_bytes && !offline())
    table.max_bytes = kReplayBytesForAtari;
  if (table.min_size < 1 || table.min_size > table.capacity) {
    return Invalid("replay.min_size (", table.min_size, ") must be from 1 to replay.capacity (",
                   table.capacity, ")");
  }
  if (table.samples_per_insert == 0) return Invalid("replay.samples_per_insert must be above 0");
  if (config.network.lstm > 0 && !remembers()) {
    return Invalid("network.lstm needs sequences, and ", config.algorithm_name,
                   " learns from single transitions; use ",
                   offline() ? "bc" : "r2d2, sac, ppo, impala or a3c", ", or frame_stack");
  }
  return config.network.RefuseActorCriticOptions();
}

absl::StatusOr<NetworkBuilder> OffPolicyAlgorithm::BeginPolicy(const Config& config,
                                                               const EnvSpec& spec,
                                                               Space::Kind actions) const {
  const Space& action = spec.actions.front();
  GR_RETURN_IF_ERROR(CheckOneAction(config, spec, actions));
  for (int64_t i = 0; !action.discrete() && i < HeadWidth(action); ++i) {
    if (!IsBounded(action, i)) {
      return Invalid("algorithm ", config.algorithm_name, " needs bounded actions, and dimension ",
                     i, " is from ", action.Low(i), " to ", action.High(i));
    }
  }
  GR_RETURN_IF_ERROR(config.exploration.Check(action));
  return BeginNetwork(config, spec, normalize_observations);
}

Plan OffPolicyAlgorithm::PlanAround(const Config& config, const EnvSpec& spec,
                                    const std::string& name, const NetworkBuilder& network,
                                    const Head& head) const {
  const TableOptions& table = config.replay.table;
  const int64_t items = (rollout_steps + table.stride - 1) / table.stride;  // For each environment.
  return {
      .networks = {{name, network.plan()}},
      .policy = network.Describe(spec, {head}, config.FrameStack()),
      .policy_network = name,
      .chunk = {.table = kTransitionTable,
                .rows = items * table.stride,
                .gamma = gamma,
                .n_step = table.length,
                .exploration = config.exploration.ToYaml(),
                .max_seconds = kSecondsForAChunk,
                .clip_rewards = clip_rewards,
                .stride = table.stride},
      .grants = {.limiter = LimiterRules{table.min_size, table.capacity, table.samples_per_insert,
                                         items * config.envs_per_actor,
                                         batch_size * updates_per_policy, table.stride}},
      .encoded_rows = batch_size * (table.transitions ? 1 : table.length + 1)};
}

std::string ContinuousAlgorithm::ForImages(std::string_view name) {
  return absl::StrCat(name, R"(: {batch_size: 64, learning_rate: 3e-4, critic_learning_rate: 3e-4}
network: {hidden: [256, 256]}
replay: {capacity: 100_000, samples_per_insert: 16}
)");
}

void ContinuousAlgorithm::Declare(Options options) {
  OffPolicyAlgorithm::Declare(options);
  options.Add("critic_learning_rate", critic_learning_rate, "Adam's step size, for the critic.")
      .AtLeast(0)
      .Live();
}

absl::StatusOr<Plan> ContinuousAlgorithm::PlanActorAndCritic(
    const Config& config, const EnvSpec& spec, const std::string& head,
    const std::vector<std::string>& outputs, int64_t atoms) const {
  GR_ASSIGN_OR_RETURN(
      NetworkBuilder actor,
      BeginPolicy(config, spec,
                  head == "categorical" ? Space::Kind::kDiscrete : Space::Kind::kBox));
  const NetworkOptions& shape = config.network;
  if (shape.CriticWidths().empty())
    return Invalid("network.critic_hidden: a critic needs a hidden layer");
  const int64_t width = HeadWidth(spec.actions.front());
  const std::string trunk =
      actor.Hidden(kActor, AddTrunk(actor, shape, kActorInputs), shape.hidden, shape.activation);
  const Head made = AddActorHead(actor, trunk, spec, head);
  Plan plan = PlanAround(config, spec, kActor, actor, made);

  GR_ASSIGN_OR_RETURN(const GraphTypes types, InferTypes(plan.policy));
  // The critic learns the encoder, and the actor holds a copy.
  NetworkPlan encoder = EncoderOf(actor.plan(), types);
  GR_ASSIGN_OR_RETURN(const GraphTypes shared, InferTypes(encoder.graph, encoder.inputs));
  for (const auto& [name, type] : shared.weights) {
    WeightRule& rule = plan.networks[kActor].weights[name];
    if (rule.kind != WeightRule::Kind::kStatistic) rule = {WeightRule::Kind::kStatistic, 0};
  }
  encoder.inputs[kAction] = FloatVector(width);
  if (spec.masked()) encoder.inputs[kMask] = types.values.at(kMask);
  if (spec.critic_state > 0) encoder.inputs[kCriticState] = FloatVector(spec.critic_state);
  NetworkBuilder critic = NetworkBuilder::After(std::move(encoder));
  const std::string input = AddTrunk(critic, shape, kCriticInputs);
  for (const std::string& output : outputs) AddCriticBranch(critic, shape, input, output, atoms);
  if (atoms > 1) AddExpectation(critic, outputs.front(), atoms);
  plan.networks[kCritic] = plan.networks["target_critic"] = critic.plan();
  if (head == "deterministic") plan.networks["target_actor"] = plan.networks[kActor];
  return plan;
}

}  // namespace greenroom
