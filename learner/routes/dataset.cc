// The route of offline algorithms. All items come from the demonstrations, and no actor runs.
#include "learner/data/demonstrations.h"
#include "learner/loop/feed.h"
#include "learner/route.h"
#include "learner/sizing.h"

namespace greenroom {
namespace {

// A batch depends only on its number, so a resumed run draws what an unbroken one would.
class DatasetFeed final : public Feed {
 public:
  DatasetFeed(const FeedParts& parts, Demonstrations data)
      : config_(parts.config),
        plan_(parts.plan),
        grants_(parts.cluster.grants()),
        progress_(parts.progress),
        data_(std::move(data)),
        drawn_(progress_.batches) {}

  absl::StatusOr<std::optional<Batch>> Next(double /*seconds*/) override {
    grants_.StartClock();
    const TableOptions& table = config_.replay.table;
    const int64_t count = plan_.grants.limiter.value_or(LimiterRules()).batch_items;
    Random random(SeedFor(config_, kSeedDemonstrations, drawn_++));
    Columns columns = data_.learned.Draw(count, table, random);
    std::ranges::fill((columns[kWeight] = Column({DType::kFloat32, {1, count}})).As<float>(), 1);
    if (!data_.held_out.empty())
      Nest(kHeldOut, data_.held_out.Draw(plan_.held_out_items, table, random), columns);
    grants_.Sampled(count);
    Batch batch = {.env_steps = progress_.updates};
    batch.parts.push_back(std::move(columns));
    return batch;
  }

  absl::Status Finish(std::span<const float> /*priorities*/) override { return absl::OkStatus(); }
  std::string WaitingFor() const override { return "a long batch to end"; }

 private:
  const Config& config_;
  const Plan& plan_;
  GrantBook& grants_;
  const Progress& progress_;
  const Demonstrations data_;
  int64_t drawn_;
};

class ByDataset final : public Route {
 public:
  Json TakeUnusedOptions(const Config& /*config*/, Json& values) const override {
    Json taken = TakeSection("exploration", {}, values);
    taken.update(TakeSection("replay", {"max_bytes", "compress"}, values));
    taken.update(TakeSection("stop", {"updates", "seconds", "return", "human_score"}, values));
    for (const char* key : {"curriculum", "inference"}) {
      taken[key] = values[key];
      values.erase(key);
    }
    values.erase("actors");  // So that any config can be given `algorithm=bc`.
    return taken;
  }
  std::string WhyUnused(const Config& config, const std::string& key) const override {
    return absl::StrCat(config.algorithm_name, " learns from data alone, and has no use for ", key,
                        key == "stop.steps" ? "; end its run with stop.updates" : "");
  }
  absl::Status CheckDemonstrations(const Config& config) const override {
    const std::string& name = config.algorithm_name;
    if (config.demonstrations.empty())
      return Invalid(name, " needs demonstrations, as in 'demonstrations: minari:robot/demos-v0'");
    if (config.deploy.target != "local") {
      return Invalid("deploy.target: ", name,
                     " has no actors to deploy; run 'greenroom train' where its data is");
    }
    if (config.env.name.empty() && config.eval.every_steps > 0)
      return Invalid("eval.every_steps needs an env");
    if ((config.stop.mean_return || config.stop.human_score) && config.eval.every_steps == 0)
      return Invalid("stop.return: ", name, " has returns only with an env and eval.every_steps");
    return absl::OkStatus();
  }

  std::string BatchOption() const override { return "updates_per_policy"; }
  std::string LessWork(const Config& config) const override {
    return absl::StrCat("lower ", config.algorithm_name, ".batch_size");
  }

  int64_t MaxBytes(const Config& /*config*/) const override { return INT64_MAX; }

  double AddNeeds(const Config& config, const Plan& plan, MemoryNeeds& needs) const override {
    const double rows = TableRoute().AddNeeds(config, plan, needs);
    needs.chunk = needs.item = needs.actor = needs.replay = 0;
    return rows;
  }

  ShardContents ForShard(const Config& /*config*/, int64_t /*incarnation*/,
                         int64_t /*policies*/) const override {
    return {};
  }

  absl::StatusOr<std::optional<EnvSpec>> AwaitSpec(const Config& config, Cluster& cluster,
                                                   double seconds,
                                                   const std::stop_token& stop) const override {
    if (config.eval.every_steps > 0) return cluster.AwaitSpec(seconds);
    if (config.env.name.empty()) return Demonstrations::Spaces(config, stop);
    GR_ASSIGN_OR_RETURN(const auto environment, MakeEnvironment(config.env, 1, stop));
    return environment->spec();
  }

  absl::StatusOr<std::unique_ptr<Feed>> Open(const FeedParts& parts) const override {
    GR_ASSIGN_OR_RETURN(Demonstrations data,
                        Demonstrations::Load(parts.config, parts.plan, parts.stop));
    return std::make_unique<DatasetFeed>(parts, std::move(data));
  }
};

}  // namespace

const Route& DatasetRoute() {
  static const ByDataset route;
  return route;
}

}  // namespace greenroom
