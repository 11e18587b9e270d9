// A batch of environments, stepped together.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/core/column.h"
#include "common/core/spec.h"

namespace greenroom {

// What one environment of a batch does in a call to Step. The Python worker knows these values.
enum class Move : uint8_t { kStep = 0, kReset = 1, kIdle = 2 };

// The caller's memory, which Step fills. Every member has one entry for each environment.
struct StepResult {
  StepResult(const EnvSpec& spec, int64_t size, int64_t info_count)
      : observations(Allocate(Batched(SchemaOf(spec.observations), {size}))),
        rewards(size),
        terminated(size),
        truncated(size),
        interrupted(size),
        life_lost(size),
        info(size * info_count) {}

  Columns observations;        // An idle environment's stays as it was.
  std::vector<float> rewards;  // This and both flags are 0 unless a step was taken.
  std::vector<uint8_t> terminated;
  std::vector<uint8_t> truncated;
  // The simulator crashed and was replaced. No step was taken, and the observation is the first of
  // a new episode.
  std::vector<uint8_t> interrupted;
  // The episode goes on, and is reported whole, but is learned from as if it had terminated here.
  std::vector<uint8_t> life_lost;
  // [environment, log_info name], set where an episode has just ended. NaN where a name is absent.
  std::vector<double> info;
};

// Not thread-safe. Never resets by itself: an episode's last step returns its final observation,
// and the environment must then be told to reset.
class Environment {
 public:
  virtual ~Environment() = default;

  virtual const EnvSpec& spec() const = 0;
  virtual int64_t size() const = 0;

  // Restarts one environment's random numbers, from its next reset on.
  virtual void Seed(int64_t index, uint64_t seed) = 0;

  // `actions` holds spec().actions for the whole batch. Fails with kCancelled on a stop request.
  virtual absl::Status Step(std::span<const Move> moves, const Columns& actions,
                            StepResult& result) = 0;

  // Both fail with kUnimplemented where the simulator's state is out of reach.
  virtual absl::StatusOr<Columns> Save() const {
    return absl::UnimplementedError("this environment cannot save its state");
  }
  virtual absl::Status Restore(const Columns& /*state*/) {
    return absl::UnimplementedError("this environment cannot restore its state");
  }
};

}  // namespace greenroom
