#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "actor/actor.h"
#include "learner/cluster.h"

namespace greenroom {

// The actors' own loops, run on the learner's thread, one grant after another. No chunk is made
// ahead of need, so between batches the actors' state is all that there is to save.
class InlineCluster final : public Cluster, PolicySource, ReplayWriter, ReplayReader {
 public:
  static absl::StatusOr<std::unique_ptr<InlineCluster>> Make(const Config& config,
                                                             int64_t incarnation,
                                                             const std::stop_token& stop);

  GrantBook& grants() override { return grants_; }
  std::optional<EnvSpec> AwaitSpec(double /*seconds*/) override {
    return environments_.front()->spec();
  }
  ReplayReader& Begin(const Plan& plan) override;
  void Publish(std::shared_ptr<const PolicyFile> policy) override { policy_ = std::move(policy); }
  absl::Status Poll() override;
  std::vector<Work> TakeDropped() override { return {}; }
  bool HasReplay() override { return true; }
  Columns Save() override;
  absl::Status Restore(const Columns& state) override;

 private:
  InlineCluster(const Config& config, int64_t incarnation);

  absl::StatusOr<std::shared_ptr<const PolicyFile>> Newest(PolicyVersion /*oldest*/) override {
    return policy_;
  }
  absl::Status Write(Chunk chunk) override;
  std::optional<Chunk> Read(double seconds) override;

  const Config& config_;
  const int64_t incarnation_;
  GrantBook grants_;
  std::vector<std::unique_ptr<Environment>> environments_;
  std::deque<Actor> actors_;
  std::deque<std::pair<ActorId, Grant>> unserved_;
  std::deque<Chunk> chunks_;
  std::shared_ptr<const PolicyFile> policy_;
  absl::Status mismatch_;
};

}  // namespace greenroom
