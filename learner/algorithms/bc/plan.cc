#include "learner/algorithms/bc/plan.h"

#include "common/core/registry.h"
#include "learner/algorithms/actor_critic_plan.h"
#include "learner/encoder.h"
#include "learner/group/shares.h"

namespace greenroom {

Bc::Bc() {
  sequence_length = 64;
  burn_in = 16;
}

// Its network's are PPO's, so that PPO can go on from it.
void Bc::SetDefaults(Config& config) const { config.eval.every_steps = 5000; }

void Bc::Declare(Options options) {
  options.Add("batch_size", batch_size, "Steps in one optimiser step, or with a memory, sequences.")
      .Between(1, 1e6);
  options.Add("learning_rate", learning_rate, "Adam's step size.").AtLeast(0).Live();
  options.Add("adam_epsilon", adam_epsilon, "Added to Adam's denominator.").Between(1e-30, 1);
  options
      .Add("max_grad_norm", max_grad_norm,
           "Gradients are scaled down to this norm. 0 turns it off.")
      .AtLeast(0);
  options
      .Add("held_out", held_out,
           "The share of the episodes that are not learned from, and give `held_out_loss`.")
      .Between(0, 0.5)
      .Fixed();
  options
      .Add(
          "least_std", least_std,
          "The least standard deviation of a box's action, in units where its bounds are -1 and 1.")
      .Above(0);
  options
      .Add("normalize_observations", normalize_observations,
           "Give an image or a box of floats zero mean and unit variance, within ±10.")
      .Fixed();
  options.Add("updates_per_policy", updates_per_policy, "Optimiser steps for each draw of data.")
      .Between(1, 1e4);
  options
      .Add("average_updates", average_updates,
           "The result has the [mean weights](algorithms/dqn.md#the-update) of about this many "
           "updates.")
      .AtLeast(0);
  DeclareSequences(options);
}

absl::Status Bc::Resolve(Config& config) {
  GR_RETURN_IF_ERROR(CheckDivides(config, "bc.batch_size", batch_size));
  config.replay.table.frame_stack = config.FrameStack();
  return config.network.lstm > 0 ? ResolveSequences(1, config) : absl::OkStatus();
}

absl::StatusOr<Plan> Bc::MakePlan(const Config& config, const EnvSpec& spec) const {
  GR_ASSIGN_OR_RETURN(NetworkBuilder builder, BeginNetwork(config, spec, normalize_observations));
  const std::vector<Head> heads =
      AddHeads(builder, AddPolicyLayers(builder, config.network), spec, config.network.initial_std);
  const TableOptions& table = config.replay.table;
  return Plan{.networks = {{kActor, builder.plan()}},
              .policy = builder.Describe(spec, heads, config.FrameStack()),
              .policy_network = kActor,
              .chunk = {.rows = table.stride, .n_step = table.length, .stride = table.stride},
              .grants = {.limiter = LimiterRules{.chunk_items = config.envs_per_actor,
                                                 .batch_items = batch_size * updates_per_policy}},
              .encoded_rows = batch_size * table.length,
              .average_updates = average_updates,
              .clones = true,
              .held_out = held_out,
              .held_out_items = batch_size};
}

namespace {

constexpr const char* kForImages = R"(
bc: {batch_size: 64, learning_rate: 3e-4, updates_per_policy: 10}
eval: {every_steps: 1000}
)";

constexpr const char* kForMemory = "bc: {batch_size: 16, updates_per_policy: 10}";

const bool kRegistered =
    Registry<AlgorithmDefinition>::Add("bc", {.make = [] { return std::make_unique<Bc>(); },
                                              .for_images = kForImages,
                                              .for_memory = kForMemory});

}  // namespace
}  // namespace greenroom
