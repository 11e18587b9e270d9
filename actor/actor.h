#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <vector>

#include "actor/chunk_maker.h"
#include "actor/chunks/layout.h"
#include "actor/lockstep_adapter.h"

namespace greenroom {

// Makes the chunks of a single agent. Every environment takes every step, so rows are written in
// place.
class Actor final : public ChunkMaker {
 public:
  // As for MakeChunkMaker.
  Actor(ActorSetup setup, Environment& environment, PolicySource& policies, ReplayWriter& replay);

  absl::StatusOr<Columns> Save() const override;
  absl::Status Restore(const Columns& state) override;

 private:
  absl::Status MakeChunk(const Grant& grant, const std::stop_token& stop,
                         const std::stop_token& hurry) override;
  absl::Status TakeNewestPolicy(PolicyVersion oldest);
  absl::Status Step();
  absl::Status AddRow(int64_t row, Chunk& chunk, RowWriter& writer);
  void RecordOutcomes(int64_t row, const RowWriter& writer, Work& work);
  void StartEpisode(size_t index);

  const ActorSetup setup_;
  std::unique_ptr<Policy> policy_;
  std::unique_ptr<LockstepAdapter> adapter_;  // If there is one, it is the environment too.
  Environment& environment_;
  PolicySource& policies_;
  ReplayWriter& replay_;
  const std::unique_ptr<ChunkLayout> layout_;

  std::shared_ptr<const PolicyFile> policy_file_;
  const Columns* outputs_ = nullptr;  // Of the policy's last Act.
  Schema chunk_schema_;
  uint64_t sequence_ = 0;
  bool started_ = false;
  SettingsInForce settings_;

  // For each environment:
  Columns actions_;
  StepResult result_;
  std::vector<Move> moves_;  // The next one.
  std::vector<uint8_t> episode_starts_;
  std::vector<int64_t> episode_steps_;
  std::vector<double> episode_rewards_;
  std::vector<int64_t> episode_tasks_;
  std::vector<float> running_returns_;
};

}  // namespace greenroom
