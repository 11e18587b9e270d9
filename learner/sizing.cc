#include "learner/sizing.h"

#include "common/core/text.h"
#include "learner/encoder.h"
#include "learner/route.h"
#include "policy/module/module.h"
#include "policy/recording/chunk_schema.h"

namespace greenroom {
namespace {

// In doubles, since a mistyped size may not fit in 64 bits.
double Bytes(const Schema& schema) {
  double total = 0;
  for (const auto& [name, type] : schema) {
    auto bytes = static_cast<double>(SizeOf(type.dtype));
    for (const int64_t size : type.shape) bytes *= static_cast<double>(size);
    total += bytes;
  }
  return total;
}

absl::StatusOr<MemoryNeeds> NeedsOfPolicy(const Config& config, const Plan& plan, bool on_gpu) {
  const auto environments = static_cast<double>(config.envs_per_actor * plan.agents);
  GR_ASSIGN_OR_RETURN(const Schema chunk,
                      ChunkSchema(plan.policy, plan.chunk, config.envs_per_actor * plan.agents));
  GR_ASSIGN_OR_RETURN(const GraphTypes policy, InferTypes(plan.policy));

  if (const absl::Status modest = CheckMemory(policy); !modest.ok()) {
    return Invalid("the network cannot be published: ", modest.message());
  }

  MemoryNeeds needs = {.chunk = Bytes(chunk)};
  const double rows = RouteOf(config).AddNeeds(config, plan, needs);
  needs.actor += needs.chunk;  // A copy of the one being sent.
  // The policy in use, and the next: as it arrives, whole, and decoded.
  if (config.inference != "learner")
    needs.actor += 4 * Bytes(policy.weights) + environments * Bytes(policy.values);
  needs.replay += 2 * needs.chunk;  // One that comes, and one that goes.
  // A GPU holds about as many copies of a batch again. The host's are then its chunks, and two in
  // pinned memory.
  if (on_gpu) needs.gpu = needs.learner;
  double& device = on_gpu ? needs.gpu : needs.learner;
  if (config.inference == "learner") {
    device += Bytes(policy.weights) +
              static_cast<double>(config.actors) * environments * Bytes(policy.values);
  }
  double weights = 0;  // And their gradients, and Adam's two moments. A target has no moments.
  double saved = 0;
  for (const auto& [name, network] : plan.networks) {
    GR_ASSIGN_OR_RETURN(const GraphTypes types, InferTypes(network.graph, network.inputs));
    const double copies = name.starts_with("target_") ? 2 : 4;
    weights += copies * Bytes(types.weights);
    saved += (copies - 1) * Bytes(types.weights);
    // Images are encoded a minibatch at a time.
    const double at_once =
        plan.encoded_rows > 0 ? std::min(rows, static_cast<double>(plan.encoded_rows)) : rows;
    if (const Node* module = FindModule(network.graph))
      device += at_once * module->attributes.at("row_bytes").get<double>();
    for (const auto& [value, type] : types.values) {
      device += (value.starts_with(kImagePrefix) ? at_once : rows) * Bytes({{value, type}});
    }
  }
  // Between batches, a checkpoint is gathered, with a copy of the policy and its bytes.
  needs.learner = std::max(needs.learner, saved + 2 * Bytes(policy.weights));
  needs.learner += 2 * Bytes(policy.weights);  // The newest, and its messages.
  // A GPU has two more copies, with which to check its graphs.
  device += on_gpu ? 3 * weights : weights;
  // A pool's members, and in an actor their bytes and a batch for each.
  const auto pool = static_cast<double>(config.self_play.pool);
  needs.learner += 2 * pool * Bytes(policy.weights);
  needs.actor += pool * (2 * Bytes(policy.weights) + environments * Bytes(policy.values));
  return needs;
}

}  // namespace

std::string MemoryNeeds::ToString() const {
  return absl::StrCat("learner ", FormatBytes(learner), ", replay ", FormatBytes(replay),
                      ", each actor ", FormatBytes(actor),
                      gpu > 0 ? "; and on the GPU " + FormatBytes(gpu) : "");
}

absl::StatusOr<MemoryNeeds> EstimateMemory(const Config& config, const Plan& plan, bool on_gpu) {
  const std::vector<const Plan*> plans = plan.All();
  MemoryNeeds all;
  for (const Plan* whole : plans) {
    Plan alone = *whole;
    if (std::optional<LimiterRules>& sizes = alone.grants.limiter; sizes && plan.lineup) {
      sizes->chunk_items =
          config.envs_per_actor * alone.agents * alone.chunk.rows / alone.chunk.stride;
    }
    GR_ASSIGN_OR_RETURN(const MemoryNeeds own, NeedsOfPolicy(config, alone, on_gpu));
    all.chunk += own.chunk;
    all.item = std::max(all.item, own.item);
    all.learner += own.learner;
    all.actor += own.actor;
    all.gpu += own.gpu;
    // Tables share the capacity.
    all.replay += own.replay / static_cast<double>(plan.chunk.Tables().size());
  }
  return all;
}

absl::Status CheckFits(const Config& config, const MemoryNeeds& needs, double needed,
                       double available) {
  const std::string advice = "lower envs_per_actor or " + config.algorithm_name + ".rollout_steps";
  if (needs.chunk > kMaxChunkBytes) {
    return Invalid("a chunk would take ", FormatBytes(needs.chunk), ", and the limit is ",
                   FormatBytes(kMaxChunkBytes), "; ", advice);
  }
  const int64_t max_bytes = RouteOf(config).MaxBytes(config);
  const int64_t shard_bytes = max_bytes / std::max<int64_t>(1, config.replay.shards);
  if (needs.chunk > static_cast<double>(shard_bytes)) {
    return Invalid("replay.max_bytes (", max_bytes, ") cannot hold one chunk of ",
                   FormatBytes(needs.chunk), " on each shard; raise it, or ", advice);
  }
  const double warm_bytes = needs.item * static_cast<double>(config.replay.table.min_size);
  if (warm_bytes > static_cast<double>(max_bytes)) {
    return Invalid("replay.max_bytes (", max_bytes,
                   ") cannot hold replay.min_size items, which take ", FormatBytes(warm_bytes));
  }
  if (needed > available) {
    return Invalid("the run needs ", FormatBytes(needed), " of memory (", needs.ToString(),
                   "), and this machine has ", FormatBytes(available),
                   "; lower replay.capacity, actors or network.hidden, or ", advice);
  }
  return absl::OkStatus();
}

}  // namespace greenroom
