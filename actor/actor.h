#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <vector>

#include "actor/chunks/extension.h"
#include "actor/chunks/layout.h"
#include "actor/lockstep_adapter.h"
#include "common/data/chunk.h"
#include "envs/environment.h"
#include "policy/acting/exploration.h"
#include "policy/acting/remote_policy.h"
#include "replay/replay.h"

namespace greenroom {

// Kept up to date at each step, for other threads to read.
struct StepCounts {
  std::atomic<int64_t> steps = 0;
  std::atomic<int64_t> interrupted_episodes = 0;  // By a crash of their simulator.
};

struct ActorSetup {
  ChunkPlan plan;
  ExplorationOptions exploration;
  uint64_t seed = 0;       // The learner's choice, unlike any other actor's.
  uint64_t boot = 0;       // Names this actor's chunks.
  int64_t info_count = 0;  // Names in log_info.
  StepCounts* counts = nullptr;
  // If set, the policy's graph runs there, and it is the actor's PolicySource too.
  InferenceLink* inference = nullptr;
  ChunkExtensions extensions;
  int64_t columns = 0;  // Of a chunk, if not one for each environment.
};

// Steps environments with the published policy, a chunk for each grant. It knows no algorithm and
// no socket. Not thread-safe.
class Actor {
 public:
  // Seeds the environments, and abandons the episodes that they were in. All three must outlive it.
  Actor(ActorSetup setup, Environment& environment, PolicySource& policies, ReplayWriter& replay);

  // Makes one chunk and writes it. Fails with kCancelled soon after `stop` is requested. After
  // `hurry`, the chunk leaves with the rows that it has, and must be the last.
  absl::Status Serve(const Grant& grant, const std::stop_token& stop = {},
                     const std::stop_token& hurry = {});

  // Fails with kUnimplemented where the environment does.
  absl::StatusOr<Columns> Save() const;
  absl::Status Restore(const Columns& state);

 private:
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

  // For each environment:
  Columns actions_;
  StepResult result_;
  std::vector<Move> moves_;  // The next one.
  std::vector<uint8_t> episode_starts_;
  std::vector<int64_t> episode_steps_;
  std::vector<double> episode_rewards_;
  std::vector<float> running_returns_;
};

}  // namespace greenroom
