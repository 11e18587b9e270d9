#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "actor/chunk_maker.h"
#include "learner/loop/cluster.h"
#include "replay/snapshot/snapshotter.h"

namespace greenroom {

// The actors' own loops, run on the learner's thread, one grant after another. No on-policy chunk
// is made ahead of need, so between batches the actors' state is all that there is to save.
// Off-policy, one table stands for all the shards, and keeps its snapshots as a first shard would.
class InlineCluster final : public Cluster, PolicySource, ReplayWriter, ReplayReader {
 public:
  // With no `shard_folder`, there are no snapshots.
  static absl::StatusOr<std::unique_ptr<InlineCluster>> Make(const Config& config,
                                                             const std::string& run_id,
                                                             int64_t incarnation,
                                                             const Path& shard_folder,
                                                             const std::stop_token& stop);

  GrantBook& grants() override { return grants_; }
  std::optional<EnvSpec> AwaitSpec(double /*seconds*/) override {
    return (environments_.empty() ? eval_environment_ : environments_.front())->spec();
  }
  void Begin(const Plan& plan) override;
  ReplayReader& OpenQueue(const Plan& /*plan*/) override { return *this; }
  absl::StatusOr<std::vector<ReplaySampler*>> OpenTables(int64_t policies, int64_t batch_items,
                                                         bool overlaps) override;
  void Publish(std::shared_ptr<const PolicyFile> policy) override;
  void SetOpponents(Opponents opponents) override { opponents_ = std::move(opponents); }
  void SetSettings(std::shared_ptr<const LiveSettings> for_actors,
                   std::shared_ptr<const LiveSettings> for_evaluations) override {
    settings_ = std::move(for_actors);
    eval_settings_ = std::move(for_evaluations);
  }
  std::string WrapperStatistics() override {
    return environments_.empty() ? "" : environments_.front()->WrapperStatistics();
  }
  absl::Status Poll() override;
  std::vector<Receipt> TakeReceipts() override { return std::exchange(receipts_, {}); }
  int64_t StepsTaken() const override { return counts_.steps; }
  bool Evaluate(uint64_t id, const std::shared_ptr<const PolicyFile>& policy) override;
  std::optional<Work> TakeEvaluation() override { return std::exchange(evaluation_, std::nullopt); }
  bool HasReplay() override { return true; }
  Columns Save() override;
  absl::Status Restore(const Columns& state) override;
  absl::Status SaveReplay() override {
    return snapshots_ ? snapshots_->Finish() : absl::OkStatus();
  }

 private:
  struct Sampler final : ReplaySampler {
    absl::StatusOr<std::optional<Draw>> Sample(double seconds) override;
    bool IsEmpty() const override { return table->stats().items == 0; }
    absl::Status UpdatePriorities(const Draw& draw, std::span<const float> priorities) override {
      return table->UpdatePriorities(draw.boots.front(), draw.keys, priorities);
    }

    std::shared_ptr<Table> table;
    int64_t batch_items = 0;
  };

  InlineCluster(const Config& config, int64_t incarnation, std::stop_token stop);

  absl::StatusOr<std::shared_ptr<const PolicyFile>> Newest(PolicyVersion /*oldest*/) override {
    return policy_;
  }
  absl::StatusOr<std::shared_ptr<const PolicyFile>> Opponent(int64_t number) override {
    return opponents_.files.at(number);
  }
  absl::Status Write(Chunk chunk) override;
  std::optional<Chunk> Read(double seconds) override;

  std::shared_ptr<Table> EmptyTable(int64_t policy, const TableOptions& options) const;
  absl::Status RestoreReplay(const Columns& state);

  const Config& config_;
  const int64_t incarnation_;
  const std::stop_token stop_;
  GrantBook grants_;
  std::vector<std::unique_ptr<Environment>> environments_;
  std::vector<std::unique_ptr<ChunkMaker>> actors_;
  std::deque<std::pair<ActorId, Grant>> unserved_;
  std::deque<Chunk> chunks_;
  std::shared_ptr<const PolicyFile> policy_;
  std::string run_id_;
  Path shard_folder_;
  Opponents opponents_;
  std::shared_ptr<const LiveSettings> settings_;
  std::shared_ptr<const LiveSettings> eval_settings_;
  StepCounts counts_;
  std::deque<Sampler> samplers_;  // Off-policy, one for each policy.
  std::unique_ptr<Snapshotter> snapshots_;
  std::vector<Receipt> receipts_;
  std::unique_ptr<Environment> eval_environment_;
  std::optional<Work> evaluation_;
  absl::Status failure_;
};

}  // namespace greenroom
