#include "cli/learner/inline_cluster.h"

#include <cmath>

#include "absl/log/log.h"

#include "actor/evaluate.h"
#include "actor/python_runtime.h"

namespace greenroom {
namespace {

constexpr int64_t kFactsOfAGrant = 5;

Columns EncodeLedger(const GrantBook::Ledger& ledger) {
  std::vector<int64_t> grants;
  for (const auto& [actor, grant] : ledger.outstanding) {
    const auto& [env_steps, rank, actors] = grant.standing;
    grants.insert(grants.end(), {static_cast<int64_t>(grant.id), actor, env_steps, rank, actors});
  }
  return {{"counts", Column::Of(std::array{ledger.held, static_cast<int64_t>(ledger.dealt)})},
          {"balance", Column::Of(std::array{ledger.balance})},
          {"outstanding", MatrixOf(grants, kFactsOfAGrant)}};
}

absl::StatusOr<GrantBook::Ledger> DecodeLedger(const Columns& state) {
  GR_RETURN_IF_ERROR(
      CheckColumns(state, {{"counts", {DType::kInt64, {2}}}, {"balance", {DType::kFloat64, {1}}}}));
  const std::span<const int64_t> counts = state.at("counts").As<int64_t>();
  GrantBook::Ledger ledger = {counts[0], state.at("balance").As<double>()[0],
                              static_cast<uint64_t>(counts[1])};
  if (ledger.held < 0 || !std::isfinite(ledger.balance))
    return Damaged("the limiter's counts are out of range");
  GR_ASSIGN_OR_RETURN(auto facts, NumbersOf<int64_t>(state, "outstanding", kFactsOfAGrant));
  for (; !facts.empty(); facts = facts.subspan(kFactsOfAGrant)) {
    ledger.outstanding.emplace_back(
        facts[1], Grant{static_cast<uint64_t>(facts[0]), {}, {facts[2], facts[3], facts[4]}});
  }
  return ledger;
}

}  // namespace

InlineCluster::InlineCluster(const Config& config, int64_t incarnation, std::stop_token stop)
    : config_(config),
      incarnation_(incarnation),
      stop_(std::move(stop)),
      grants_([this](ActorId actor, const Grant& grant) { unserved_.emplace_back(actor, grant); }) {
  grants_.SetInline();
}

absl::StatusOr<std::unique_ptr<InlineCluster>> InlineCluster::Make(const Config& config,
                                                                   const std::string& run_id,
                                                                   int64_t incarnation,
                                                                   const Path& shard_folder,
                                                                   const std::stop_token& stop) {
  std::unique_ptr<InlineCluster> cluster(new InlineCluster(config, incarnation, stop));
  UseOnnxRuntimeOf(config.env.python);
  cluster->run_id_ = run_id;
  cluster->shard_folder_ = shard_folder;
  for (ActorId actor = 0; actor < config.actors; ++actor) {
    GR_ASSIGN_OR_RETURN(cluster->environments_.emplace_back(),
                        MakeEnvironment(config.env, config.envs_per_actor, stop));
    cluster->grants_.AddActor(actor);
  }
  if (config.eval.every_steps > 0) {
    GR_ASSIGN_OR_RETURN(
        cluster->eval_environment_,
        MakeEnvironment(config.EvalEnvironment(),
                        std::min(config.envs_per_actor, config.eval.episodes), stop));
  }
  return cluster;
}

void InlineCluster::Begin(const Plan& plan) {
  ChunkPlan untimed = plan.chunk;
  untimed.max_seconds = 0;
  const EnvSpec spec = plan.lineup ? SpecOf(plan.lineup->game) : plan.policy.spec;
  for (ActorId actor = 0; actor < config_.actors; ++actor) {
    failure_.Update(CheckCompatible(spec, environments_[actor]->spec()));
    ActorSetup setup = {.plan = untimed,
                        .exploration = config_.exploration,
                        .seed = ActorSeed(config_, incarnation_, actor),
                        .boot = UniqueId(),
                        .info_count = config_.env.info_count(),
                        .counts = &counts_,
                        .columns = config_.envs_per_actor};
    auto extensions =
        MakeExtensions(untimed, config_.env, config_.envs_per_actor, setup.seed, stop_);
    failure_.Update(extensions.status());
    if (extensions.ok()) setup.extensions = *std::move(extensions);
    actors_.push_back(MakeChunkMaker(setup, *environments_[actor], *this, *this));
  }
}

std::shared_ptr<Table> InlineCluster::EmptyTable(int64_t policy,
                                                 const TableOptions& options) const {
  return std::make_shared<Table>(options, SeedFor(config_, kSeedReplay, incarnation_) + policy);
}

absl::StatusOr<std::vector<ReplaySampler*>> InlineCluster::OpenTables(int64_t policies,
                                                                      int64_t batch_items,
                                                                      bool /*overlaps*/) {
  const TableSet wanted = config_.ShardTables(1, policies);
  GR_ASSIGN_OR_RETURN(snapshots_, Snapshotter::Open(shard_folder_));
  GR_ASSIGN_OR_RETURN(
      Tables tables,
      snapshots_->Restore(wanted, run_id_, SeedFor(config_, kSeedReplay, incarnation_), stop_,
                          /*shards=*/1));
  std::vector<ReplaySampler*> samplers;
  int64_t items = 0;
  for (int64_t i = 0; i < policies; ++i) {
    const std::string name = TableOfPolicy(i);
    Sampler& sampler = samplers_.emplace_back();
    sampler.table = tables.try_emplace(name, EmptyTable(i, wanted.at(name))).first->second;
    sampler.batch_items = batch_items;
    items += sampler.table->stats().items;
    samplers.push_back(&sampler);
  }
  snapshots_->Watch(tables);
  grants_.Recount(items);
  return samplers;
}

void InlineCluster::Publish(std::shared_ptr<const PolicyFile> policy) {
  if (policy_ == nullptr) {
    for (const auto& environment : environments_)
      environment->SetWrapperStatistics(policy->wrapper_statistics, /*frozen=*/false);
  }
  policy_ = std::move(policy);
}

absl::Status InlineCluster::Poll() {
  GR_RETURN_IF_ERROR(failure_);
  // Filling a table may take long, so the learner's loop gets a turn in between.
  for (size_t left = samplers_.empty() ? SIZE_MAX : unserved_.size();
       left > 0 && !unserved_.empty(); --left) {
    auto [actor, grant] = unserved_.front();
    unserved_.pop_front();
    grant.pairing = opponents_.Draw(PairingSeed(config_, incarnation_, grant));
    grant.settings = settings_;
    GR_RETURN_IF_ERROR(actors_[actor]->Serve(grant));
    grants_.Stored(grant.id, receipts_.back().work.steps);
  }
  return absl::OkStatus();
}

// A run resumes bit for bit only if its table is as old as its checkpoint, so that holds a copy. An
// actor whose environment cannot be saved starts new episodes anyway, and there the snapshots do.
Columns InlineCluster::Save() {
  Columns state;
  for (size_t i = 0; i < actors_.size(); ++i)
    Nest(absl::StrCat("actor", i), actors_[i]->Save().value_or(Columns()), state);
  if (samplers_.empty() || state.empty() || config_.replay.table.snapshot_seconds == 0)
    return state;
  if (const std::optional<GrantBook::Ledger> ledger = grants_.ledger()) {
    TableImage image = samplers_.front().table->Capture(/*with_layout=*/true);
    image.sequences.clear();  // Inline actors never retry.
    Nest("table", EncodeImage(image), state);
    Nest("grants", EncodeLedger(*ledger), state);
  }
  return state;
}

absl::Status InlineCluster::Restore(const Columns& state) {
  for (size_t i = 0; i < actors_.size(); ++i) {
    const Columns own = Part(absl::StrCat("actor", i), state);
    if (!own.empty()) GR_RETURN_IF_ERROR(actors_[i]->Restore(own));
  }
  return Within("replay", RestoreReplay(state));
}

absl::Status InlineCluster::RestoreReplay(const Columns& state) {
  const Columns grants = Part("grants", state);
  if (samplers_.empty() || grants.empty() || config_.replay.table.snapshot_seconds == 0)
    return absl::OkStatus();
  GR_ASSIGN_OR_RETURN(GrantBook::Ledger ledger, DecodeLedger(grants));
  GR_ASSIGN_OR_RETURN(const TableImage image, DecodeImage(Part("table", state)));
  const auto table = samplers_.front().table = EmptyTable(0, config_.ShardTable(1));
  GR_ASSIGN_OR_RETURN(const std::string news, table->Restore(image));
  snapshots_->Watch({{kTransitionTable, table}});
  LOG_IF(WARNING, !news.empty()) << "replay: " << news;
  if (const int64_t left = table->stats().items; left < std::ssize(image.items)) ledger.held = left;
  grants_.ResumeFrom(std::move(ledger));
  return absl::OkStatus();
}

bool InlineCluster::Evaluate(uint64_t id, const std::shared_ptr<const PolicyFile>& policy) {
  if (eval_settings_) failure_.Update(SetResetOptions(*eval_settings_, *eval_environment_));
  Evaluation evaluation = {
      config_.eval.episodes,          DeriveSeed({SeedFor(config_, kSeedEvaluation), id}),
      config_.eval.deterministic,     config_.env.info_count(),
      LongestEvaluation(config_.env), config_.EvaluatesOneSide()};
  if (const int64_t opponent = opponents_.ForEvaluation().opponent; opponent != 0)
    evaluation.opponent = opponents_.files.at(opponent);
  absl::StatusOr<std::vector<Episode>> episodes =
      greenroom::Evaluate(policy, *eval_environment_, evaluation, stop_);
  failure_.Update(episodes.status());
  if (episodes.ok()) evaluation_ = Work{.grant = id, .episodes = *std::move(episodes)};
  return true;
}

absl::StatusOr<std::optional<Draw>> InlineCluster::Sampler::Sample(double /*seconds*/) {
  GR_ASSIGN_OR_RETURN(Samples samples, table->Sample(batch_items, 0));
  if (samples.keys.empty()) return std::nullopt;
  return Draw{std::move(samples.columns), std::vector(samples.keys.size(), samples.boot),
              samples.keys, samples.probabilities};
}

absl::Status InlineCluster::Write(Chunk chunk) {
  receipts_.push_back({chunk.work, true});
  if (samplers_.empty()) {
    chunks_.push_back(std::move(chunk));
    return absl::OkStatus();
  }
  auto sampler = samplers_.begin();
  for (Columns& part : SplitByPolicy(std::exchange(chunk.columns, {}), samplers_.size())) {
    Table& table = *(sampler++)->table;
    chunk.columns = std::move(part);
    if (!chunk.columns.empty()) GR_RETURN_IF_ERROR(table.Insert(chunk, 0));
  }
  return absl::OkStatus();
}

std::optional<Chunk> InlineCluster::Read(double /*seconds*/) {
  if (chunks_.empty()) return std::nullopt;
  Chunk chunk = std::move(chunks_.front());
  chunks_.pop_front();
  return chunk;
}

}  // namespace greenroom
