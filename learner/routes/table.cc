// The route of off-policy algorithms. Items stay in a table, and are drawn many times.
#include <deque>

#include "learner/data/blend.h"
#include "learner/loop/feed.h"
#include "learner/route.h"
#include "learner/sizing.h"
#include "replay/client/mixing.h"

namespace greenroom {
namespace {

// A batch is drawn whenever the limiter allows. Steps are counted from the actors' receipts. With
// several policies, it has a part from each table that holds anything.
class TableFeed final : public Feed {
 public:
  TableFeed(const FeedParts& parts, std::vector<ReplaySampler*> samplers,
            std::unique_ptr<DemonstrationBlend> blend)
      : config_(parts.config),
        cluster_(parts.cluster),
        samplers_(std::move(samplers)),
        blend_(std::move(blend)),
        gathered_(samplers_.size()),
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
    GR_ASSIGN_OR_RETURN(const bool complete, Within("replay", Gather(seconds)));
    reporter_.NoteDrawing(Now() - start);
    if (!complete) return std::nullopt;

    const double beta = config_.replay.table.sampler == "prioritized"
                            ? config_.replay.beta.At(progress_.env_steps)
                            : 0;
    Batch batch = {.parts = {Columns()}, .env_steps = progress_.env_steps};
    Draws& draws = draws_.emplace_back(std::exchange(gathered_, Draws(samplers_.size())));
    for (size_t i = 0; i < draws.size(); ++i) {
      std::optional<Draw>& drawn = draws[i];
      if (!drawn) continue;
      const int64_t count = std::ssize(drawn->keys);
      grants.Sampled(count + (blend_ ? blend_->from_data() : 0));
      Column& weights = drawn->columns[kWeight] = Column({DType::kFloat32, {1, count}});
      std::ranges::copy(ImportanceWeights(drawn->probabilities, beta), weights.As<float>().begin());
      if (blend_) {
        GR_ASSIGN_OR_RETURN(drawn->columns, blend_->Fill(std::move(drawn->columns)));
      }
      AddPolicyPart(i, std::move(drawn->columns), batch.parts.front());
    }
    return batch;
  }

  absl::Status Finish(std::span<const float> priorities) override {
    const Draws oldest = std::move(draws_.front());
    draws_.pop_front();
    std::vector<float> of_replay;
    if (blend_) priorities = of_replay = blend_->OfReplay(priorities);
    for (size_t i = 0; i < oldest.size(); ++i) {
      const std::optional<Draw>& drawn = oldest[i];
      if (!drawn) continue;
      const size_t count = std::min(drawn->keys.size(), priorities.size());
      GR_RETURN_IF_ERROR(samplers_[i]->UpdatePriorities(*drawn, priorities.first(count)));
      priorities = priorities.subspan(count);
    }
    return absl::OkStatus();
  }

  std::string WaitingFor() const override {
    const int64_t held = cluster_.grants().items_held();
    if (held < config_.replay.table.min_size)
      return absl::StrCat("replay to fill: ", held, " of ", config_.replay.table.min_size,
                          " items");
    return "more steps, to keep to replay.samples_per_insert";
  }

 private:
  using Draws = std::vector<std::optional<Draw>>;  // One for each policy.

  // Returns whether a batch is complete.
  absl::StatusOr<bool> Gather(double seconds) {
    const auto is_empty = [](const ReplaySampler* sampler) { return sampler->IsEmpty(); };
    const bool all_empty = std::ranges::all_of(samplers_, is_empty);
    bool complete = true;
    for (size_t i = 0; i < samplers_.size(); ++i) {
      if (gathered_[i]) continue;
      const bool needed = all_empty || !samplers_[i]->IsEmpty();
      GR_ASSIGN_OR_RETURN(gathered_[i], samplers_[i]->Sample(needed ? seconds : 0));
      complete &= gathered_[i] || !needed;
    }
    // The limiter's count is an estimate. If it were left too high, both sides could wait for good.
    if (!complete && std::ranges::all_of(samplers_, is_empty)) cluster_.grants().ShardLost(0);
    return complete;
  }

  const Config& config_;
  Cluster& cluster_;
  const std::vector<ReplaySampler*> samplers_;
  const std::unique_ptr<DemonstrationBlend> blend_;  // With demonstrations.
  Draws gathered_;                                   // For the next batch.
  Progress& progress_;
  Reporter& reporter_;
  std::deque<Draws> draws_;  // Not yet finished.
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
    const double items = std::min(static_cast<double>(table.capacity),
                                  static_cast<double>(config.stop.steps.value_or(table.capacity)) /
                                      (1 - plan.chunk.hindsight));
    needs.actor += needs.chunk * kChunksInAnActor;
    needs.replay += std::min(needs.item * items, static_cast<double>(MaxBytes(config)));
    const auto rows =
        static_cast<double>(sizes.batch_items * (table.transitions ? 2 : table.length + 1));
    needs.learner += 4 * rows * needs.item * static_cast<double>(plan.policy.frame_stack) /
                     static_cast<double>(table.stride);
    return rows;
  }

  ShardContents ForShard(const Config& config, int64_t /*incarnation*/,
                         int64_t policies) const override {
    return {.tables = config.ShardTables(config.replay.shards, policies)};
  }

  std::optional<int64_t> ItemsHeld(const GrantBook& grants) const override {
    return grants.items_held();
  }

  absl::StatusOr<std::unique_ptr<Feed>> Open(const FeedParts& parts) const override {
    const std::optional<LimiterRules>& sizes = parts.plan.grants.limiter;
    if (!sizes) return Invalid("the plan of an off-policy algorithm needs a limiter");
    const int64_t policies = std::ssize(parts.plan.All());
    int64_t items = sizes->batch_items / policies;
    std::unique_ptr<DemonstrationBlend> blend;
    if (!parts.config.demonstrations.empty()) {
      GR_ASSIGN_OR_RETURN(Demonstrations data,
                          Demonstrations::Load(parts.config, parts.plan, parts.stop));
      blend = std::make_unique<DemonstrationBlend>(parts.config, std::move(data), items,
                                                   parts.progress.batches);
      items = blend->from_replay();
    }
    GR_ASSIGN_OR_RETURN(std::vector<ReplaySampler*> samplers,
                        parts.cluster.OpenTables(policies, items, parts.trainer.overlaps()));
    return std::make_unique<TableFeed>(parts, std::move(samplers), std::move(blend));
  }
};

}  // namespace

const Route& TableRoute() {
  static const ByTable route;
  return route;
}

}  // namespace greenroom
