// The route of on-policy algorithms. Each chunk is learned from once, while it is fresh.
#include <cmath>

#include "absl/log/log.h"

#include "learner/loop/feed.h"
#include "learner/route.h"
#include "learner/sizing.h"
#include "policy/recording/chunk_schema.h"

namespace greenroom {
namespace {

// A batch is a whole number of fresh chunks, which are counted when it is complete.
class QueueFeed final : public Feed {
 public:
  QueueFeed(const FeedParts& parts, std::vector<Schema> schemas)
      : plan_(parts.plan),
        schemas_(std::move(schemas)),
        cluster_(parts.cluster),
        reader_(cluster_.OpenQueue(plan_)),
        trainer_(parts.trainer),
        progress_(parts.progress),
        reporter_(parts.reporter) {}

  absl::StatusOr<std::optional<Batch>> Next(double seconds) override {
    for (const Receipt& receipt : cluster_.TakeReceipts()) {
      if (!receipt.stored) progress_.Discard(receipt.work);
    }
    while (std::ssize(chunks_) < plan_.grants.batch_chunks) {
      std::optional<Chunk> chunk = reader_.Read(seconds);
      if (!chunk) {
        cluster_.grants().RenewOverdue();
        return std::nullopt;
      }
      const std::optional<int64_t> lag = cluster_.grants().Admit(chunk->work.grant, chunk->policy);
      if (!lag) {
        progress_.Discard(chunk->work);
        return std::nullopt;
      }
      if (!chunk->ticket) GR_RETURN_IF_ERROR(Within("an actor's chunk", Check(chunk->columns)));
      reporter_.NoteLag(*lag);
      chunks_.push_back(*std::move(chunk));
    }
    const absl::Status drawn = DrawShares();
    if (absl::IsUnavailable(drawn)) {
      LOG_EVERY_N_SEC(WARNING, 10) << "a batch is lost: " << drawn.message();
      Abandon();
      cluster_.grants().Withdraw();
      return std::nullopt;
    }
    GR_RETURN_IF_ERROR(drawn);
    Batch batch = {.env_steps = progress_.env_steps};
    for (Chunk& chunk : std::exchange(chunks_, {})) {
      progress_.Count(chunk.work);
      if (!chunk.ticket) batch.parts.push_back(std::move(chunk.columns));
    }
    return batch;
  }

  absl::Status Finish(std::span<const float> /*priorities*/) override { return absl::OkStatus(); }

  void Abandon() override {
    for (const Chunk& chunk : std::exchange(chunks_, {})) progress_.Discard(chunk.work);
  }

  std::string WaitingFor() const override {
    return absl::StrCat("a batch: ", chunks_.size(), " of ", plan_.grants.batch_chunks,
                        " chunks, each ", plan_.chunk.rows, " steps long");
  }

 private:
  // With several learners, the chunks are still on their shards.
  absl::Status DrawShares() {
    std::vector<Ticket> tickets;
    for (const Chunk& chunk : chunks_) {
      if (chunk.ticket) tickets.push_back(*chunk.ticket);
    }
    return tickets.empty() ? absl::OkStatus() : trainer_.DrawShares(tickets, schemas_.front());
  }

  absl::Status Check(Columns& chunk) const {
    std::vector<Columns> parts = SplitByPolicy(std::exchange(chunk, {}), schemas_.size());
    for (size_t i = 0; i < parts.size(); ++i) {
      GR_RETURN_IF_ERROR(CheckColumns(parts[i], schemas_[i]));
      AddPolicyPart(i, std::move(parts[i]), chunk);
    }
    return absl::OkStatus();
  }

  const Plan& plan_;
  const std::vector<Schema> schemas_;  // Of each policy's part.
  Cluster& cluster_;
  ReplayReader& reader_;
  Trainer& trainer_;
  Progress& progress_;
  Reporter& reporter_;
  std::vector<Chunk> chunks_;
};

class ByQueue final : public Route {
 public:
  Json TakeUnusedOptions(const Config& config, Json& values) const override {
    Json taken = TakeSection("replay", {"capacity", "max_bytes", "shards"}, values);
    if (!config.algorithm->explores()) taken.update(TakeSection("exploration", {}, values));
    return taken;
  }
  absl::Status CheckDemonstrations(const Config& config) const override {
    if (config.demonstrations.empty()) return absl::OkStatus();
    return Invalid("demonstrations: ", config.algorithm_name,
                   " learns only from its own steps; clone them with algorithm: bc, and go on from "
                   "that run with init_from");
  }

  std::string BatchOption() const override { return "rollout_steps"; }
  std::string LessWork(const Config& config) const override {
    return absl::StrCat("raise ", config.algorithm_name, ".batch_size");
  }

  int64_t MaxBytes(const Config& config) const override { return config.QueueBytes(); }

  double AddNeeds(const Config& config, const Plan& plan, MemoryNeeds& needs) const override {
    const auto window = static_cast<double>(GrantWindow(plan.grants, config.actors));
    const auto batch_chunks = static_cast<double>(plan.grants.batch_chunks);
    needs.actor += needs.chunk * std::min(std::ceil(window / static_cast<double>(config.actors)),
                                          kChunksInAnActor);
    needs.replay +=
        std::min(std::min(window, static_cast<double>(config.replay.table.capacity)) * needs.chunk,
                 static_cast<double>(MaxBytes(config)));
    // Those set aside: the last batch, this one, and the next.
    if (config.learners > 1) needs.replay += 3 * batch_chunks * needs.chunk;
    // The batch as chunks, joined, and shuffled, and the next one's chunks.
    needs.learner += 4 * batch_chunks * needs.chunk;
    return batch_chunks *
           static_cast<double>(config.envs_per_actor * plan.agents * (plan.chunk.rows + 1));
  }

  ShardContents ForShard(const Config& config, int64_t incarnation,
                         int64_t /*policies*/) const override {
    return {.queues = {{kQueueTable, config.replay.table.capacity, MaxBytes(config), incarnation}}};
  }

  absl::StatusOr<std::unique_ptr<Feed>> Open(const FeedParts& parts) const override {
    std::vector<Schema> schemas;
    for (const Plan* plan : parts.plan.All()) {
      GR_ASSIGN_OR_RETURN(
          schemas.emplace_back(),
          ChunkSchema(plan->policy, plan->chunk, parts.config.envs_per_actor * plan->agents));
    }
    return std::make_unique<QueueFeed>(parts, std::move(schemas));
  }
};

}  // namespace

const Route& QueueRoute() {
  static const ByQueue route;
  return route;
}

}  // namespace greenroom
