#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/monitoring/metrics.h"
#include "common/os/mutex.h"
#include "learner/inference/service.h"
#include "learner/loop/cluster.h"
#include "learner/server/admission.h"
#include "learner/server/courier.h"
#include "replay/client/client.h"
#include "replay/client/remote_sampler.h"
#include "replay/client/shard_census.h"

namespace greenroom {

// The actors, evaluators and replay shards that have joined over gRPC. Its server must stop before
// it does.
class RemoteCluster final : public Cluster, private MemberStreams::Listener {
 public:
  // `spec` is known if the run is resumed.
  RemoteCluster(const Config& config, std::string run_id, int64_t incarnation,
                std::optional<EnvSpec> spec, const SharedCredentials& credentials = nullptr);

  // These four are thread-safe.
  MemberStreams::Reactor* Accept(grpc::CallbackServerContext& context) {
    return streams_.Accept(context);
  }
  std::vector<v1::ProcessInfo> Processes() const;
  void Collect(MetricSink& sink) const;
  // Tells every member, and any that comes later, that the run is over.
  void Finish();

  // Once it is started, it has each policy that is published.
  InferenceService& inference() { return inference_; }

  GrantBook& grants() override { return grants_; }
  std::optional<EnvSpec> AwaitSpec(double seconds) override;
  void Begin(const Plan& plan) override;
  ReplayReader& OpenQueue(const Plan& plan) override;
  absl::StatusOr<std::vector<ReplaySampler*>> OpenTables(int64_t policies, int64_t batch_items,
                                                         bool overlaps) override;
  void Publish(std::shared_ptr<const PolicyFile> policy) override;
  void SetOpponents(Opponents opponents) override;
  void SetSettings(std::shared_ptr<const LiveSettings> for_actors,
                   std::shared_ptr<const LiveSettings> for_evaluations) override;
  std::string WrapperStatistics() override;
  absl::Status Poll() override;
  std::vector<Receipt> TakeReceipts() override;
  int64_t StepsTaken() const override;
  bool Evaluate(uint64_t id, const std::shared_ptr<const PolicyFile>& policy) override;
  std::optional<Work> TakeEvaluation() override;
  bool HasReplay() override;

 private:
  struct Member {
    v1::ProcessInfo process;
    bool ready = false;
    bool granted = false;
    bool evaluating = false;
    bool leaving = false;
    std::set<int64_t> opponents;                             // Those that it has been sent.
    std::shared_ptr<const LiveSettings> settings = nullptr;  // The same.

    bool is_actor() const { return IsActor(process); }
    bool is_evaluator() const { return IsEvaluator(process); }
    bool is_shard() const { return IsShard(process); }
    std::string Name() const;
  };

  void OnMessage(MemberId id, const v1::MemberMessage& message) override;
  void OnGone(MemberId id) override;
  void SendGrant(ActorId actor, Grant grant);

  absl::Status OnHello(MemberId id, const v1::Hello& hello) GR_REQUIRES(mutex_);
  absl::Status OnReady(MemberId id, const v1::Ready& ready) GR_REQUIRES(mutex_);
  void RecallShards() GR_REQUIRES(mutex_);
  void SendOpponent(MemberId id, const Pairing& pairing) GR_REQUIRES(mutex_);
  void SayFinished(MemberId id);
  uint64_t BootOf(MemberId shard) const;
  v1::LearnerMessage ShardsMessage() const GR_REQUIRES(mutex_);
  void AnnounceShards() GR_REQUIRES(mutex_);

  const Config& config_;
  const int64_t incarnation_;
  MemberStreams streams_{*this};
  Courier courier_{streams_};  // Its lock comes after ours.
  InferenceService inference_;
  GrantBook grants_;  // Its lock comes before ours, so it is never called with ours held.
  ShardDirectory shards_;
  std::unique_ptr<RemoteReader> reader_;
  std::deque<RemoteSampler> samplers_;

  mutable Mutex mutex_;
  std::condition_variable spec_known_;
  Admission admission_ GR_GUARDED_BY(mutex_);
  std::map<MemberId, Member> members_ GR_GUARDED_BY(mutex_);
  struct Turnover {
    int64_t joins = 0;
    int64_t losses = 0;
  };
  std::map<std::string, Turnover> turnover_ GR_GUARDED_BY(mutex_) = {
      {"actor", {}}, {"evaluator", {}}, {"replay", {}}};
  std::optional<EnvSpec> spec_ GR_GUARDED_BY(mutex_);
  std::optional<v1::LearnerMessage> chunk_plan_ GR_GUARDED_BY(mutex_);
  std::shared_ptr<const PolicyFile> policy_ GR_GUARDED_BY(mutex_);
  Opponents opponents_ GR_GUARDED_BY(mutex_);
  std::map<int64_t, std::shared_ptr<const PolicyPieces>> opponent_pieces_ GR_GUARDED_BY(mutex_);
  std::string wrapper_statistics_ GR_GUARDED_BY(mutex_);
  std::shared_ptr<const LiveSettings> settings_ GR_GUARDED_BY(mutex_);
  std::shared_ptr<const LiveSettings> eval_settings_ GR_GUARDED_BY(mutex_);
  int64_t received_steps_ GR_GUARDED_BY(mutex_) = 0;
  std::vector<Receipt> receipts_ GR_GUARDED_BY(mutex_);
  std::optional<Work> evaluation_ GR_GUARDED_BY(mutex_);
  absl::Status failure_ GR_GUARDED_BY(mutex_);
  bool finished_ GR_GUARDED_BY(mutex_) = false;

  std::optional<ShardCensus> census_;  // Last, since its thread leads to the others.
};

}  // namespace greenroom
