#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/core/random.h"
#include "learner/config.h"
#include "learner/games/opponents.h"
#include "learner/loop/grant_book.h"
#include "replay/replay.h"

namespace greenroom {

struct Receipt {
  Work work;
  bool stored = false;
  std::optional<PolicyVersion> policy;  // That made it, if it may not be the newest.
};

// The actors and replay, as the learner's loop sees them: over gRPC, or inline. Only that loop's
// thread calls these methods, but for StepsTaken.
class Cluster {
 public:
  virtual ~Cluster() = default;

  virtual GrantBook& grants() = 0;

  // The spaces that the first actor reported, waiting up to `seconds` for one. Others are refused.
  virtual std::optional<EnvSpec> AwaitSpec(double seconds) = 0;

  // Tells the actors what to make. The run's route then opens one of the two below, through which
  // that comes. A trainer that `overlaps` takes draws faster than one round trip brings them.
  virtual void Begin(const Plan& plan) = 0;
  virtual ReplayReader& OpenQueue(const Plan& plan) = 0;
  // There is a table for each of `policies`.
  virtual absl::StatusOr<std::vector<ReplaySampler*>> OpenTables(int64_t policies,
                                                                 int64_t batch_items,
                                                                 bool overlaps) = 0;

  virtual void Publish(std::shared_ptr<const PolicyFile> policy) = 0;
  virtual void SetOpponents(Opponents opponents) = 0;
  // They go with all later grants.
  virtual void SetSettings(std::shared_ptr<const LiveSettings> for_actors,
                           std::shared_ptr<const LiveSettings> for_evaluations) = 0;

  // The newest that an actor has of its environment's, or empty. Actors begin with those of the
  // published policy.
  virtual std::string WrapperStatistics() = 0;

  // Lets inline actors work. Fails if a member has met a fault that ends the run.
  virtual absl::Status Poll() = 0;

  // What actors have made since the last call.
  virtual std::vector<Receipt> TakeReceipts() = 0;

  // By all its actors, with those of chunks that are not finished.
  virtual int64_t StepsTaken() const = 0;

  // Has `policy` evaluated, and returns false if no evaluator is free to. The result
  // has `id` as its grant, and never comes if the evaluator dies.
  virtual bool Evaluate(uint64_t id, const std::shared_ptr<const PolicyFile>& policy) = 0;
  virtual std::optional<Work> TakeEvaluation() = 0;

  virtual bool HasReplay() = 0;

  // The state of inline actors. Restore comes once the route is open, and SaveReplay last of all.
  virtual Columns Save() { return {}; }
  virtual absl::Status Restore(const Columns& /*state*/) { return absl::OkStatus(); }
  virtual absl::Status SaveReplay() { return absl::OkStatus(); }
};

// Actors are numbered as they join, so a restarted one gets new random numbers.
inline uint64_t ActorSeed(const Config& config, int64_t incarnation, ActorId join_number) {
  return DeriveSeed({static_cast<uint64_t>(config.seed), static_cast<uint64_t>(incarnation),
                     static_cast<uint64_t>(join_number)});
}

inline uint64_t SeedFor(const Config& config, SeedPurpose purpose, int64_t number = 0) {
  return DeriveSeed(
      {DeriveSeed({static_cast<uint64_t>(config.seed), purpose}), static_cast<uint64_t>(number)});
}

inline uint64_t PairingSeed(const Config& config, int64_t incarnation, const Grant& grant) {
  return DeriveSeed({SeedFor(config, kSeedOpponents, incarnation), grant.id});
}

}  // namespace greenroom
