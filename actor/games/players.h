#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "actor/games/games.h"
#include "policy/acting/exploration.h"
#include "policy/acting/local_policy.h"

namespace greenroom {

// Takes any action that the mask allows, with each lane's own random numbers.
class RandomPlayer final : public Player {
 public:
  absl::Status Act(std::span<Lane* const> lanes, Games& games) override;
};

// Plays agents with the policies of one file. A lane keeps its own memory, so any row of a batch
// can serve it.
class PolicyPlayer final : public Player {
 public:
  // It acts with each lane's own random numbers, in batches that are no larger than need be.
  explicit PolicyPlayer(LocalPolicy::Mode mode) : mode_(mode) {}
  // Exploration differs from one row of a batch to the next, so here an environment keeps its rows.
  PolicyPlayer(ExplorationOptions exploration, uint64_t seed)
      : exploration_(std::move(exploration)), seed_(seed) {}

  // Comes before the first Act. Every file that it is given has the same lineup.
  absl::Status Load(const PolicyFile& file);
  void SetStanding(const Standing& standing) { standing_ = standing; }
  void SetExploration(const ExplorationOptions& options);

  // The lineup must have a place for each lane's agent.
  absl::Status Act(std::span<Lane* const> lanes, Games& games) override;

 private:
  struct Batch {
    std::unique_ptr<Policy> policy;
    LocalPolicy* plain = nullptr;  // The same, if it does not explore.
    Columns observations;
    Columns memory;
    Columns actions;
    std::vector<uint8_t> starts;
  };
  struct Part {
    std::shared_ptr<const PolicyFile> file;
    std::map<int64_t, Batch> batches;  // By size.
  };

  absl::StatusOr<Batch*> BatchFor(int64_t policy, int64_t rows);
  absl::Status ActAs(int64_t policy, std::span<Lane* const> lanes, Games& games);

  LocalPolicy::Mode mode_ = LocalPolicy::Mode::kSample;
  std::optional<ExplorationOptions> exploration_;
  uint64_t seed_ = 0;
  Standing standing_;
  std::shared_ptr<const Lineup> lineup_;
  std::vector<Lineup::Place> places_;  // Of each agent.
  std::vector<Part> parts_;            // One for each policy.
};

}  // namespace greenroom
