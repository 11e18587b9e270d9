#pragma once

#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>

#include "common/data/chunk.h"
#include "envs/env_config.h"
#include "policy/file/policy_file.h"

namespace greenroom {

// Something that watches an actor's steps and adds to its chunks, as tree search and hindsight do.
class ChunkExtension {
 public:
  virtual ~ChunkExtension() = default;

  // For each chunk, in this order:
  virtual void Begin(const Standing& standing) = 0;
  // Comes before the step of each row, with the moves that are about to be made.
  virtual absl::Status Visit(int64_t row, Environment& episodes, std::span<const Move> moves,
                             const Columns& observations) = 0;
  // Comes once `row` is in `chunk`, with the observations that followed it, and the next moves.
  virtual absl::Status Review(int64_t /*row*/, Environment& /*episodes*/, const Columns& /*chunk*/,
                              std::span<const Move> /*moves*/) {
    return absl::OkStatus();
  }
  // Fails with kCancelled soon after `stop` is requested. After `hurry`, it adds what it has.
  virtual absl::Status Finish(const PolicyFile& policy, Chunk& chunk, const std::stop_token& stop,
                              const std::stop_token& hurry) = 0;

  // Between chunks.
  virtual Columns Save() const = 0;
  virtual absl::Status Restore(const Columns& state) = 0;
};

// By the name under which each is saved.
using ChunkExtensions = std::map<std::string, std::shared_ptr<ChunkExtension>>;

// Those that `plan` asks for, for an actor of `environments` environments whose seed is `seed`.
absl::StatusOr<ChunkExtensions> MakeExtensions(const ChunkPlan& plan, const EnvConfig& config,
                                               int64_t environments, uint64_t seed,
                                               const std::stop_token& stop = {});

}  // namespace greenroom
