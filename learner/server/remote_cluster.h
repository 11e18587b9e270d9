#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/monitoring/metrics.h"
#include "learner/inference/service.h"
#include "learner/loop/cluster.h"
#include "learner/server/member_streams.h"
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
  void Begin(const Plan& plan, bool overlaps) override;
  ReplayReader& reader() override { return *reader_; }
  ReplaySampler& sampler() override { return *sampler_; }
  void Publish(std::shared_ptr<const PolicyFile> policy) override;
  std::string WrapperStatistics() override;
  absl::Status Poll() override;
  std::vector<Receipt> TakeReceipts() override;
  bool Evaluate(uint64_t id) override;
  std::optional<Work> TakeEvaluation() override;
  bool HasReplay() override;
  Columns Save() override { return {}; }
  absl::Status Restore(const Columns& /*state*/) override { return absl::OkStatus(); }

 private:
  struct Member {
    v1::ProcessInfo process;
    bool ready = false;
    bool needs_weights = true;
    bool granted = false;
    bool evaluating = false;
    bool leaving = false;

    bool is_actor() const { return process.role() == "actor"; }
    bool is_evaluator() const { return process.role() == "evaluator"; }
    bool is_shard() const { return process.role() == "replay"; }
    bool is_follower() const { return process.role() == "follower"; }
    std::string Name() const;
  };

  void OnMessage(MemberId id, const v1::MemberMessage& message) override;
  void OnGone(MemberId id) override;
  void SendGrant(ActorId actor, const Grant& grant);

  // These need the lock.
  absl::Status Greet(MemberId id, const v1::Hello& hello);
  absl::Status Enlist(MemberId id, const v1::Ready& ready);
  absl::Status WelcomeShard(MemberId id, v1::Welcome& welcome) const;
  void SayFinished(MemberId id);
  bool NeedsWeights(MemberId id) const;
  const std::shared_ptr<const PolicyPieces>& Pieces();
  v1::LearnerMessage ShardsMessage() const;
  void AnnounceShards();

  const Config& config_;
  const std::string run_id_;
  const int64_t incarnation_;
  const bool has_credentials_;
  MemberStreams streams_{*this};
  InferenceService inference_;
  GrantBook grants_;  // Its lock comes before ours, so it is never called with ours held.
  ShardDirectory shards_;
  std::unique_ptr<RemoteReader> reader_;
  std::unique_ptr<RemoteSampler> sampler_;

  mutable std::mutex mutex_;
  std::condition_variable spec_known_;
  std::map<MemberId, Member> members_;
  int64_t actors_joined_ = 0;
  struct Turnover {
    int64_t joins = 0;
    int64_t losses = 0;
  };
  std::map<std::string, Turnover> turnover_ = {{"actor", {}}, {"evaluator", {}}, {"replay", {}}};
  std::optional<EnvSpec> spec_;
  std::optional<v1::LearnerMessage> chunk_plan_;
  std::shared_ptr<const PolicyFile> policy_;
  std::shared_ptr<const PolicyPieces> pieces_;  // Of that policy, once some member has needed them.
  std::string wrapper_statistics_;
  std::vector<Receipt> receipts_;
  std::optional<Work> evaluation_;
  absl::Status failure_;
  bool finished_ = false;

  std::optional<ShardCensus> census_;  // Last, since its thread leads to the others.
};

}  // namespace greenroom
