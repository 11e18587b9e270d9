#pragma once

#include <memory>
#include <span>

#include "actor/chunks/row_writer.h"
#include "policy/acting/remote_policy.h"
#include "policy/file/policy_file.h"

namespace greenroom {

// The columns in which a chunk for a queue differs from one for a table, and what one chunk hands
// on to the next. The actor itself writes each row's observation, action and outcome.
class ChunkLayout {
 public:
  // Where the environments stand after a chunk's last step.
  struct End {
    int64_t rows = 0;  // Fewer than planned, if it leaves early.
    const Columns& observations;
    std::span<const uint8_t> episode_starts;
    const Columns& outputs;  // The policy's, for that step.
  };

  virtual ~ChunkLayout() = default;

  // Comes before the first chunk, and whenever the policy changes.
  virtual absl::Status Load(const std::shared_ptr<const PolicyFile>& /*policy*/) {
    return absl::OkStatus();
  }

  // For each chunk, in this order. Begin returns the first row that is left to fill.
  virtual int64_t Begin(std::span<const float> running_returns, Chunk& chunk) = 0;
  virtual void AddRow(int64_t row, const Columns& outputs, Chunk& chunk) = 0;
  virtual absl::Status Finish(const End& end, Chunk& chunk) = 0;

  virtual void Save(Columns& /*state*/) const {}
  virtual void Restore(const Columns& /*state*/) {}
};

// A rollout stands alone, and has a fixed shape.
std::unique_ptr<ChunkLayout> MakeRolloutLayout(const ChunkPlan& plan);

// A table cuts items from the chunk, so it overlaps the one before, and brings their priorities.
// `inference` is null if the actor runs the policy itself.
std::unique_ptr<ChunkLayout> MakeItemLayout(const ChunkPlan& plan, int64_t environments,
                                            InferenceLink* inference);

}  // namespace greenroom
