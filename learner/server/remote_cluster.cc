#include "learner/server/remote_cluster.h"

#include "absl/log/log.h"

#include "common/rpc/codec.h"
#include "common/rpc/transport.h"
#include "replay/table/selector.h"

namespace greenroom {
namespace {

constexpr double kSecondsForMembersToHear = 1;

}  // namespace

std::string RemoteCluster::Member::Name() const {
  return absl::StrCat(process.role(), " ", process.pid(), " on ", process.host());
}

RemoteCluster::RemoteCluster(const Config& config, std::string run_id, int64_t incarnation,
                             std::optional<EnvSpec> spec, const SharedCredentials& credentials)
    : config_(config),
      incarnation_(incarnation),
      grants_([this](ActorId actor, const Grant& grant) { SendGrant(actor, grant); }),
      shards_(credentials),
      admission_(config, std::move(run_id), incarnation, credentials != nullptr),
      spec_(std::move(spec)) {}

std::vector<v1::ProcessInfo> RemoteCluster::Processes() const {
  const MutexLock lock(mutex_);
  std::vector<v1::ProcessInfo> processes;
  processes.reserve(members_.size());
  for (const auto& [id, member] : members_) processes.push_back(member.process);
  std::ranges::stable_sort(processes, std::greater(), &v1::ProcessInfo::role);
  return processes;
}

void RemoteCluster::Collect(MetricSink& sink) const {
  inference_.Collect(sink);
  courier_.Collect(sink);
  sink.Gauge("replay_shards", "Replay servers in use.", static_cast<double>(shards_.size()), {});
  sink.Gauge("replay_shards_wanted", "replay.shards.", static_cast<double>(config_.replay.shards),
             {});
  const MutexLock lock(mutex_);
  for (const auto& [role, counts] : turnover_) {
    const MetricSink::Labels labels = {{"member", role}};
    sink.Counter("member_joins_total", "Processes that have joined.", counts.joins, labels);
    sink.Counter("member_losses_total", "Those that died or fell silent.", counts.losses, labels);
  }
}

void RemoteCluster::Finish() {
  {
    const MutexLock lock(mutex_);
    finished_ = true;
    for (const auto& [id, member] : members_) SayFinished(id);
  }
  streams_.AwaitAllClosed(kSecondsForMembersToHear);
}

std::optional<EnvSpec> RemoteCluster::AwaitSpec(double seconds) {
  MutexLock lock(mutex_);
  spec_known_.wait_for(lock, Seconds(seconds),
                       [&]() GR_REQUIRES(mutex_) { return spec_.has_value(); });
  return spec_;
}

void RemoteCluster::Begin(const Plan& plan) {
  const MutexLock lock(mutex_);
  Encode(plan.chunk, *chunk_plan_.emplace().mutable_chunk_plan());
  for (const auto& [id, member] : members_) {
    if (member.is_actor() && member.ready) streams_.Send(id, *chunk_plan_);
  }
}

ReplayReader& RemoteCluster::OpenQueue(const Plan& plan) {
  reader_ =
      std::make_unique<RemoteReader>(kQueueTable, shards_, plan.grants.batch_chunks,
                                     config_.QueueBytes(), /*sets_aside=*/config_.learners > 1);
  return *reader_;
}

absl::StatusOr<std::vector<ReplaySampler*>> RemoteCluster::OpenTables(int64_t policies,
                                                                      int64_t batch_items,
                                                                      bool overlaps) {
  const TableOptions& table = config_.replay.table;
  std::vector<std::string> names;
  std::vector<ReplaySampler*> samplers;
  samplers.reserve(policies);
  for (int64_t i = 0; i < policies; ++i) {
    samplers.push_back(&samplers_.emplace_back(
        names.emplace_back(TableOfPolicy(i)), shards_, batch_items,
        SeedFor(config_, kSeedReplay, incarnation_) + i,
        ReadsPriorities(table.sampler) || ReadsPriorities(table.evictor), overlaps ? 2 : 1));
  }
  census_.emplace(names, shards_, [this](int64_t items) { grants_.Recount(items); });
  return samplers;
}

// An actor gets the policy with its next grant. One that already holds that grant gets it now, and
// so does any that is at work if the policy is large, since that takes a while to arrive.
void RemoteCluster::Publish(std::shared_ptr<const PolicyFile> policy) {
  inference_.Publish(policy);
  courier_.Publish(policy, grants_.ActorsHolding(IsLarge(*policy) ? 1 : 2));
  const MutexLock lock(mutex_);
  policy_ = std::move(policy);
}

void RemoteCluster::SetOpponents(Opponents opponents) {
  const MutexLock lock(mutex_);
  opponents_ = std::move(opponents);
  std::erase_if(opponent_pieces_, [&](const auto& entry) GR_REQUIRES(mutex_) {
    return !opponents_.files.contains(entry.first);
  });
}

void RemoteCluster::SetSettings(std::shared_ptr<const LiveSettings> for_actors,
                                std::shared_ptr<const LiveSettings> for_evaluations) {
  const MutexLock lock(mutex_);
  settings_ = std::move(for_actors);
  eval_settings_ = std::move(for_evaluations);
}

void RemoteCluster::SendOpponent(MemberId id, const Pairing& pairing) {
  const auto member = members_.find(id);
  if (pairing.opponent == 0 || member == members_.end()) return;
  std::set<int64_t>& sent = member->second.opponents;
  sent.erase(sent.begin(), sent.lower_bound(pairing.oldest));
  if (!sent.insert(pairing.opponent).second) return;
  std::shared_ptr<const PolicyPieces>& pieces = opponent_pieces_[pairing.opponent];
  if (pieces == nullptr) {
    pieces = CutIntoPieces(EncodePolicy(*opponents_.files.at(pairing.opponent)),
                           v1::LearnerMessage::kOpponentPieceFieldNumber);
  }
  streams_.Send(id, *pieces);
}

std::string RemoteCluster::WrapperStatistics() {
  const MutexLock lock(mutex_);
  return wrapper_statistics_;
}

absl::Status RemoteCluster::Poll() {
  const MutexLock lock(mutex_);
  return failure_;
}

std::vector<Receipt> RemoteCluster::TakeReceipts() {
  const MutexLock lock(mutex_);
  return std::exchange(receipts_, {});
}

int64_t RemoteCluster::StepsTaken() const {
  const MutexLock lock(mutex_);
  int64_t steps = received_steps_;
  for (const auto& [id, member] : members_) steps += member.process.vitals().chunk_steps();
  return steps;
}

bool RemoteCluster::Evaluate(uint64_t id, const std::shared_ptr<const PolicyFile>& policy) {
  const MutexLock lock(mutex_);
  const auto is_busy = [](const auto& entry) { return entry.second.evaluating; };
  if (evaluation_ || std::ranges::any_of(members_, is_busy)) return false;
  for (auto& [evaluator, member] : members_) {
    if (!member.is_evaluator() || !member.ready) continue;
    v1::LearnerMessage message;
    const Grant grant = {id, policy->version, {}, opponents_.ForEvaluation(), eval_settings_};
    Encode(grant, *message.mutable_grant());
    SendOpponent(evaluator, grant.pairing);
    courier_.SendPolicy(evaluator, policy);
    streams_.Send(evaluator, message);
    member.evaluating = true;
    return true;
  }
  LOG_EVERY_N_SEC(INFO, 60)
      << "an evaluation is due, and no 'greenroom actor --evaluate' has joined";
  return false;
}

std::optional<Work> RemoteCluster::TakeEvaluation() {
  const MutexLock lock(mutex_);
  return std::exchange(evaluation_, std::nullopt);
}

bool RemoteCluster::HasReplay() { return shards_.size() > 0; }

void RemoteCluster::OnMessage(MemberId id, const v1::MemberMessage& message) {
  MutexLock lock(mutex_);
  const auto member = members_.find(id);
  absl::Status verdict;
  if (member == members_.end()) {
    verdict = OnHello(id, message.hello());
  } else if (message.has_heartbeat()) {
    *member->second.process.mutable_vitals() = message.heartbeat().vitals();
  } else if (message.has_held()) {
    courier_.OnHeld(id, message.held());
  } else if (message.has_missed()) {
    courier_.OnMissed(id, message.missed());
  } else if (message.has_farewell()) {
    member->second.leaving = true;
  } else if (message.has_wrapper_statistics()) {
    wrapper_statistics_ = message.wrapper_statistics();
  } else if (message.has_failure()) {
    failure_.Update(Failed(member->second.Name(), ": ", message.failure()));
  } else if (message.has_ready() && !member->second.ready && !member->second.leaving) {
    verdict = OnReady(id, message.ready());
    const bool new_actor = verdict.ok() && member->second.is_actor();
    lock.Unlock();
    if (new_actor) grants_.AddActor(id);
  } else if (message.has_receipt() && std::exchange(member->second.evaluating, false)) {
    evaluation_ = Decode(message.receipt().work());
  } else if (message.has_receipt()) {
    const v1::Work& work = message.receipt().work();
    received_steps_ += work.steps();
    if (v1::ProcessInfo& process = member->second.process; process.has_vitals())
      process.mutable_vitals()->clear_chunk_steps();
    Receipt& receipt = receipts_.emplace_back(Decode(work), message.receipt().stored());
    if (message.receipt().has_policy()) receipt.policy = Decode(message.receipt().policy());
    lock.Unlock();
    message.receipt().stored() ? grants_.Stored(work.grant(), work.steps())
                               : grants_.Dropped(work.grant());
  }
  if (verdict.ok()) return;
  LOG_EVERY_N_SEC(WARNING, 10) << "turned a process away: " << verdict.message();
  streams_.HangUp(id, ToGrpc(verdict));
}

void RemoteCluster::OnGone(MemberId id) {
  MutexLock lock(mutex_);
  const auto member = members_.extract(id);
  if (member.empty() || !member.mapped().ready) return;
  LOG(INFO) << member.mapped().Name() << " has left";
  if (!member.mapped().leaving && !finished_) ++turnover_[member.mapped().process.role()].losses;
  if (member.mapped().is_shard()) AnnounceShards();
  courier_.Remove(id);
  lock.Unlock();
  if (member.mapped().is_actor()) grants_.RemoveActor(id);
  if (member.mapped().is_shard()) grants_.ShardLost(static_cast<int64_t>(shards_.size()));
}

absl::Status RemoteCluster::OnHello(MemberId id, const v1::Hello& hello) {
  GR_RETURN_IF_ERROR(admission_.CheckReleaseAndRun(hello));
  if (finished_) {
    SayFinished(id);
    return absl::OkStatus();
  }
  const int64_t shards =
      std::ranges::count_if(members_, [](const auto& entry) { return entry.second.is_shard(); });
  GR_ASSIGN_OR_RETURN(const v1::LearnerMessage welcome,
                      admission_.Welcome(id, hello.process(), spec_, shards));
  members_[id] = {hello.process()};
  streams_.Send(id, welcome);
  return absl::OkStatus();
}

// Those that came before the first actor were told of one table. They join again, and hear of all.
void RemoteCluster::RecallShards() {
  for (auto& [id, member] : members_) {
    if (!member.is_shard()) continue;
    member.ready = false;
    member.leaving = true;
    courier_.Remove(id);
    streams_.HangUp(id, {grpc::StatusCode::UNAVAILABLE, "the run has a table for each policy"});
  }
  AnnounceShards();
}

absl::Status RemoteCluster::OnReady(MemberId id, const v1::Ready& ready) {
  Member& member = members_.at(id);
  if (member.is_actor() || member.is_evaluator()) {
    GR_ASSIGN_OR_RETURN(const EnvSpec spec, Admission::CheckSpaces(ready, spec_));
    if (!spec_) {
      spec_ = spec;
      if (admission_.ShardContents(spec_).tables.size() > 1) RecallShards();
    }
    spec_known_.notify_all();
    streams_.Send(id, ShardsMessage());
    if (chunk_plan_) streams_.Send(id, *chunk_plan_);
    if (config_.inference == "actor" || member.is_evaluator() ||
        ready.environments() != config_.envs_per_actor)
      courier_.AddRecipient(id);
  }
  member.ready = true;
  ++turnover_[member.process.role()].joins;
  if (member.is_shard()) {
    AnnounceShards();
    courier_.AddShard(id, BootOf(id));
  }
  LOG(INFO) << member.Name() << " has joined";
  return absl::OkStatus();
}

void RemoteCluster::SendGrant(ActorId actor, Grant grant) {
  const MutexLock lock(mutex_);
  grant.pairing = opponents_.Draw(PairingSeed(config_, incarnation_, grant));
  SendOpponent(actor, grant.pairing);
  const auto member = members_.find(actor);
  if (member != members_.end() && std::exchange(member->second.settings, settings_) != settings_)
    grant.settings = settings_;
  v1::LearnerMessage message;
  Encode(grant, *message.mutable_grant());
  if (member != members_.end() && !std::exchange(member->second.granted, true) && policy_)
    message.mutable_grant()->set_wrapper_statistics(policy_->wrapper_statistics);
  courier_.SendGrant(actor, std::move(message));
}

void RemoteCluster::SayFinished(MemberId id) {
  v1::LearnerMessage message;
  message.mutable_finished();
  streams_.Send(id, message);
  streams_.HangUp(id, grpc::Status::OK);
}

uint64_t RemoteCluster::BootOf(MemberId shard) const {
  return DeriveSeed({static_cast<uint64_t>(incarnation_), static_cast<uint64_t>(shard)});
}

v1::LearnerMessage RemoteCluster::ShardsMessage() const {
  v1::LearnerMessage message;
  v1::Shards& shards = *message.mutable_shards();
  for (const auto& [id, member] : members_) {
    if (!member.is_shard() || !member.ready) continue;
    v1::Shard& shard = *shards.add_live();
    shard.set_boot(BootOf(id));
    shard.set_address(member.process.address());
  }
  return message;
}

void RemoteCluster::AnnounceShards() {
  const v1::LearnerMessage message = ShardsMessage();
  shards_.Set(Decode(message.shards()));
  for (const auto& [id, member] : members_) {
    if (member.is_actor() && member.ready) streams_.Send(id, message);
  }
}

}  // namespace greenroom
