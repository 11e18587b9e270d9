// The route of off-policy algorithms. Items stay in a table, and are drawn many times.
#include <deque>

#include "learner/loop/feed.h"
#include "learner/route.h"
#include "learner/sizing.h"
#include "replay/client/mixing.h"

namespace greenroom {
namespace {

// A batch is drawn whenever the limiter allows. Steps are counted from the actors' receipts.
class TableFeed final : public Feed {
 public:
  TableFeed(const FeedParts& parts, ReplaySampler& sampler)
      : config_(parts.config),
        cluster_(parts.cluster),
        sampler_(sampler),
        progress_(parts.progress),
        reporter_(parts.reporter) {}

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
    GR_ASSIGN_OR_RETURN(std::optional<Draw> draw, Within("replay", sampler_.Sample(seconds)));
    reporter_.NoteDrawing(Now() - start);
    if (!draw) {
      // The limiter's count is an estimate. If it were left too high, both sides could wait for
      // good.
      if (sampler_.IsEmpty()) grants.ShardLost(0);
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
    return sampler_.UpdatePriorities(oldest, priorities);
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
  ReplaySampler& sampler_;
  Progress& progress_;
  Reporter& reporter_;
  std::deque<Draw> draws_;  // Not yet finished.
};

class ByTable final : public Route {
 public:
  std::string BatchOption() const override { return "updates_per_policy"; }
  std::string LessWork(const Config& /*config*/) const override {
    return "lower replay.samples_per_insert";
  }

  int64_t MaxBytes(const Config& config) const override {
    return config.replay.table.max_bytes.value_or(INT64_MAX);
  }

  double AddNeeds(const Config& config, const Plan& plan, MemoryNeeds& needs) const override {
    const TableOptions& table = config.replay.table;
    const LimiterRules sizes = plan.grants.limiter.value_or(LimiterRules());
    // Images count in full, since nothing says how well they will compress.
    constexpr double kBytesToKeepAnItem = 64;
    needs.item = needs.chunk / static_cast<double>(sizes.chunk_items) + kBytesToKeepAnItem;
    const int64_t items = std::min(table.capacity, config.stop.steps.value_or(table.capacity));
    needs.actor += needs.chunk * kChunksInAnActor;
    needs.replay +=
        std::min(needs.item * static_cast<double>(items), static_cast<double>(MaxBytes(config)));
    const auto rows =
        static_cast<double>(sizes.batch_items * (table.transitions ? 2 : table.length + 1));
    needs.learner += 4 * rows * needs.item * static_cast<double>(plan.policy.frame_stack) /
                     static_cast<double>(table.stride);
    return rows;
  }

  ShardContents ForShard(const Config& config, int64_t /*incarnation*/) const override {
    return {.tables = {{kTransitionTable, config.ShardTable(config.replay.shards)}}};
  }

  std::optional<int64_t> ItemsHeld(const GrantBook& grants) const override {
    return grants.items_held();
  }

  absl::StatusOr<std::unique_ptr<Feed>> Open(const FeedParts& parts) const override {
    const std::optional<LimiterRules>& sizes = parts.plan.grants.limiter;
    if (!sizes) return Invalid("the plan of an off-policy algorithm needs a limiter");
    GR_ASSIGN_OR_RETURN(ReplaySampler * sampler,
                        parts.cluster.OpenTable(sizes->batch_items, parts.overlaps));
    return std::make_unique<TableFeed>(parts, *sampler);
  }
};

}  // namespace

const Route& TableRoute() {
  static const ByTable route;
  return route;
}

}  // namespace greenroom
