#pragma once

#include <memory>
#include <span>

#include "policy/file/policy_file.h"

namespace greenroom {

struct ExplorationOptions;

// Chooses actions for a fixed batch of environments. Not thread-safe.
class Policy {
 public:
  virtual ~Policy() = default;

  // Takes new weights, and keeps all other state. Comes before the first Act.
  virtual absl::Status Load(std::shared_ptr<const PolicyFile> file) = 0;

  virtual void SetStanding(const Standing& /*standing*/) {}
  // They differ from its own only in those that are live.
  virtual void SetExploration(const ExplorationOptions& /*options*/) {}

  // Returns the action's leaves in policy units, kLogProb and the graph's values, valid until the
  // next call. `episode_starts` is 1 for each observation that is its episode's first. Observations
  // are single frames, which the policy stacks if it has to. May block.
  virtual absl::StatusOr<Columns*> Act(const Columns& observations,
                                       std::span<const uint8_t> episode_starts) = 0;

  // Takes the frame stacks and kNextState in `values` for those that its last Act left. One whose
  // graph runs elsewhere cannot.
  virtual void Follow(const Columns& /*values*/) {}

  // All state but the weights.
  virtual Columns Save() const = 0;
  virtual absl::Status Restore(const Columns& state) = 0;
};

// Where an actor gets its weights.
class PolicySource {
 public:
  virtual ~PolicySource() = default;

  // The newest policy, once there is one no older than `oldest`.
  virtual absl::StatusOr<std::shared_ptr<const PolicyFile>> Newest(PolicyVersion oldest) = 0;

  // The one that the grant in hand names.
  virtual absl::StatusOr<std::shared_ptr<const PolicyFile>> Opponent(int64_t number) {
    return Failed("there is no opponent ", number);
  }
};

}  // namespace greenroom
