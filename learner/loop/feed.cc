#include "learner/loop/feed.h"

#include <deque>

#include "policy/recording/chunk_schema.h"
#include "replay/client/mixing.h"

namespace greenroom {
namespace {

// A batch is a whole number of fresh chunks, which are counted when it is complete.
class QueueFeed final : public Feed {
 public:
  QueueFeed(const Plan& plan, Schema schema, Cluster& cluster, Progress& progress,
            Reporter& reporter)
      : plan_(plan),
        schema_(std::move(schema)),
        cluster_(cluster),
        progress_(progress),
        reporter_(reporter) {}

  absl::StatusOr<std::optional<Batch>> Next(double seconds) override {
    for (const Receipt& receipt : cluster_.TakeReceipts()) {
      if (!receipt.stored) progress_.Discard(receipt.work);
    }
    while (std::ssize(chunks_) < plan_.grants.batch_chunks) {
      std::optional<Chunk> chunk = cluster_.reader().Read(seconds);
      if (!chunk) {
        cluster_.grants().RenewOverdue();
        return std::nullopt;
      }
      const std::optional<int64_t> lag = cluster_.grants().Admit(chunk->work.grant, chunk->policy);
      if (!lag) {
        progress_.Discard(chunk->work);
        return std::nullopt;
      }
      GR_RETURN_IF_ERROR(Within("an actor's chunk", CheckColumns(chunk->columns, schema_)));
      reporter_.NoteLag(*lag);
      chunks_.push_back(*std::move(chunk));
    }
    Batch batch = {.env_steps = progress_.env_steps};
    for (Chunk& chunk : std::exchange(chunks_, {})) {
      progress_.Count(chunk.work);
      batch.parts.push_back(std::move(chunk.columns));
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
  const Plan& plan_;
  const Schema schema_;
  Cluster& cluster_;
  Progress& progress_;
  Reporter& reporter_;
  std::vector<Chunk> chunks_;
};

// A batch is drawn whenever the limiter allows. Steps are counted from the actors' receipts.
class TableFeed final : public Feed {
 public:
  TableFeed(const Config& config, Cluster& cluster, Progress& progress, Reporter& reporter)
      : config_(config), cluster_(cluster), progress_(progress), reporter_(reporter) {}

  absl::StatusOr<std::optional<Batch>> Next(double seconds) override {
    GrantBook& grants = cluster_.grants();
    const bool may_sample = grants.AwaitSampleTurn(seconds);
    for (const Receipt& receipt : cluster_.TakeReceipts()) {
      receipt.stored ? progress_.Count(receipt.work) : progress_.Discard(receipt.work);
      reporter_.NoteLag(receipt.policy ? progress_.batches - receipt.policy->number : 0);
    }
    if (!may_sample) {
      grants.RenewOverdue();
      return std::nullopt;
    }
    const double start = Now();
    GR_ASSIGN_OR_RETURN(std::optional<Draw> draw,
                        Within("replay", cluster_.sampler().Sample(seconds)));
    reporter_.NoteDrawing(Now() - start);
    if (!draw) {
      // The limiter's count is an estimate. If it were left too high, both sides could wait for
      // good.
      if (cluster_.sampler().IsEmpty()) grants.ShardLost(0);
      return std::nullopt;
    }
    Draw& drawn = draws_.emplace_back(*std::move(draw));
    const int64_t count = std::ssize(drawn.keys);
    grants.Sampled(count);

    const double beta = config_.replay.table.sampler == "prioritized"
                            ? config_.replay.beta.At(progress_.env_steps)
                            : 0;
    Batch batch = {.env_steps = progress_.env_steps};
    Column& weights = batch.parts.emplace_back(std::move(drawn.columns))[kWeight] =
        Column({DType::kFloat32, {1, count}});
    std::ranges::copy(ImportanceWeights(drawn.probabilities, beta), weights.As<float>().begin());
    return batch;
  }

  absl::Status Finish(std::span<const float> priorities) override {
    const Draw oldest = std::move(draws_.front());
    draws_.pop_front();
    return cluster_.sampler().UpdatePriorities(oldest, priorities);
  }

  std::string WaitingFor() const override {
    const int64_t held = cluster_.grants().items_held();
    if (held < config_.replay.table.min_size)
      return absl::StrCat("replay to fill: ", held, " of ", config_.replay.table.min_size,
                          " items");
    return "more steps, to keep to replay.samples_per_insert";
  }

 private:
  const Config& config_;
  Cluster& cluster_;
  Progress& progress_;
  Reporter& reporter_;
  std::deque<Draw> draws_;  // Not yet finished.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Feed>> MakeFeed(const Config& config, const Plan& plan,
                                               Cluster& cluster, Progress& progress,
                                               Reporter& reporter) {
  if (plan.chunk.off_policy())
    return std::make_unique<TableFeed>(config, cluster, progress, reporter);
  GR_ASSIGN_OR_RETURN(Schema schema, ChunkSchema(plan.policy, plan.chunk, config.envs_per_actor));
  return std::make_unique<QueueFeed>(plan, std::move(schema), cluster, progress, reporter);
}

}  // namespace greenroom
