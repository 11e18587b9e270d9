#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <stop_token>

#include "absl/functional/function_ref.h"

#include "actor/chunks/extension.h"
#include "common/data/chunk.h"
#include "envs/environment.h"
#include "policy/acting/exploration.h"
#include "policy/acting/remote_policy.h"
#include "replay/replay.h"

namespace greenroom {

// Kept up to date at each step, for other threads to read.
struct StepCounts {
  std::atomic<int64_t> steps = 0;
  std::atomic<int64_t> sent_steps = 0;            // What `steps` was when the last chunk left.
  std::atomic<int64_t> interrupted_episodes = 0;  // By a crash of their simulator.
};

struct ActorSetup {
  ChunkPlan plan;
  ExplorationOptions exploration;
  uint64_t seed = 0;       // The learner's choice, unlike any other actor's.
  uint64_t boot = 0;       // Names this actor's chunks.
  int64_t info_count = 0;  // As EnvConfig has it.
  StepCounts* counts = nullptr;
  // If set, the policy's graph runs there, and it is the actor's PolicySource too.
  InferenceLink* inference = nullptr;
  ChunkExtensions extensions;
  int64_t columns = 0;  // Of a chunk, if not one for each environment.
};

// Steps environments with the published policy, a chunk for each grant. It knows no algorithm and
// no socket. Not thread-safe.
class ChunkMaker {
 public:
  virtual ~ChunkMaker() = default;

  // Makes one chunk and writes it. Fails with kCancelled soon after `stop` is requested. After
  // `hurry`, the chunk leaves with the rows that it has, and must be the last.
  absl::Status Serve(const Grant& grant, const std::stop_token& stop = {},
                     const std::stop_token& hurry = {}) {
    return MakeChunk(grant, stop, hurry);
  }

  // Both fail with kUnimplemented where the environment does.
  virtual absl::StatusOr<Columns> Save() const {
    return absl::UnimplementedError("this actor cannot save its state");
  }
  virtual absl::Status Restore(const Columns& /*state*/) {
    return absl::UnimplementedError("this actor cannot restore its state");
  }

 private:
  virtual absl::Status MakeChunk(const Grant& grant, const std::stop_token& stop,
                                 const std::stop_token& hurry) = 0;
};

// The kind that suits `environment`. It seeds the environments, and abandons the episodes that they
// were in. All three must outlive it.
std::unique_ptr<ChunkMaker> MakeChunkMaker(ActorSetup setup, Environment& environment,
                                           PolicySource& policies, ReplayWriter& replay);

absl::Status SetResetOptions(const LiveSettings& settings, Environment& environment);

// The settings that an actor works under.
class SettingsInForce {
 public:
  // Passes those of `grant` on, if they are new.
  absl::Status Follow(const Grant& grant, Environment& environment,
                      absl::FunctionRef<void(const ExplorationOptions&)> explore);
  int64_t task() const { return settings_ ? settings_->task : 0; }

 private:
  std::shared_ptr<const LiveSettings> settings_;
};

void SeedEnvironments(uint64_t actor_seed, Environment& environment);

}  // namespace greenroom
