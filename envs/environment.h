// A batch of environments, stepped together.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/data/column.h"
#include "common/data/spec.h"

namespace greenroom {

// What one environment of a batch does in a call to Step. The Python worker knows these values.
enum class Move : uint8_t { kStep = 0, kReset = 1, kIdle = 2 };

// What ties the environments of a batch to each other.
enum class Coupling : uint8_t {
  kNone,
  kLockstep,     // None can be idle while another steps.
  kResetsApart,  // Nor can one reset then: a call has only steps, or none.
};

// Zeros, in a column for each of `spaces`, for `size` environments.
inline Columns AllocateBatch(const std::vector<Space>& spaces, int64_t size) {
  return Allocate(Batched(SchemaOf(spaces), {size}));
}

// The caller's memory, which Step fills. Every member has one entry for each environment.
struct StepResult {
  StepResult(const EnvSpec& spec, int64_t size, int64_t info_count)
      : observations(AllocateBatch(spec.observations, size)),
        rewards(size),
        terminated(size),
        truncated(size),
        interrupted(size),
        life_lost(size),
        recorded_returns(size, NAN),
        info(size * info_count) {
    if (spec.critic_state > 0)
      observations[kCriticState] = Column({DType::kFloat32, {size, spec.critic_state}});
  }

  // The return to report for an episode whose rewards have added up to `sum`.
  double ReturnOf(size_t index, double sum) const {
    return std::isfinite(recorded_returns[index]) ? recorded_returns[index] : sum;
  }

  Columns observations;        // An idle environment's stays as it was.
  std::vector<float> rewards;  // This and both flags are 0 unless a step was taken.
  std::vector<uint8_t> terminated;
  std::vector<uint8_t> truncated;
  // The simulator crashed and was replaced. No step was taken, and the observation is the first of
  // a new episode.
  std::vector<uint8_t> interrupted;
  // The episode goes on, and is reported whole, but is learned from as if it had terminated here.
  std::vector<uint8_t> life_lost;
  // The episode's return by the environment's own count, from before its wrappers scaled or clipped
  // the rewards. NaN where it keeps none.
  std::vector<double> recorded_returns;
  // [environment, info key], set where an episode has just ended. NaN where a name is absent.
  std::vector<double> info;
};

struct Frame {
  Column pixels;           // uint8[height, width, 3]
  double per_second = 30;  // Steps in a second of the simulator's time.
};

// Steps `first` up to `end` of an episode, with the goal that the last of them achieved.
struct Stretch {
  int64_t first = 0;
  int64_t end = 0;
};

// What some stretches would have been with those goals.
struct Relabelled {
  Columns goals;  // The observation's leaves within kDesiredGoal, with a row for each stretch.
  // For each step of each stretch in turn:
  std::vector<float> rewards;
  std::vector<uint8_t> terminated;
};

// Not thread-safe. Never resets by itself: an episode's last step returns its final observation,
// and the environment must then be told to reset.
class Environment {
 public:
  virtual ~Environment() = default;

  virtual const EnvSpec& spec() const = 0;
  virtual int64_t size() const = 0;
  virtual Coupling coupling() const { return Coupling::kNone; }

  // Of the `wanted` moves, those that the next Step can make. Resets come first.
  std::vector<Move> NextMoves(std::vector<Move> wanted) const {
    if (coupling() == Coupling::kResetsApart && std::ranges::count(wanted, Move::kReset) > 0)
      std::ranges::replace(wanted, Move::kStep, Move::kIdle);
    return wanted;
  }

  // Restarts one environment's random numbers, from its next reset on.
  virtual void Seed(int64_t index, uint64_t seed) = 0;

  // Takes the place of the config's `reset_options` in every later reset.
  virtual absl::Status SetResetOptions(const Json& options) {
    return options.empty() ? absl::OkStatus() : Invalid("this environment takes no reset_options");
  }

  // `actions` holds spec().actions for the whole batch. Fails with kCancelled on a stop request.
  virtual absl::Status Step(std::span<const Move> moves, const Columns& actions,
                            StepResult& result) = 0;

  // The whole batch, for a checkpoint. Both fail with kUnimplemented where that is out of reach.
  virtual absl::StatusOr<Columns> Save() const {
    return absl::UnimplementedError("this environment cannot save its state");
  }
  virtual absl::Status Restore(const Columns& /*state*/) {
    return absl::UnimplementedError("this environment cannot restore its state");
  }

  // states[k] is that of environment indices[k]: all that decides its future, with its random
  // numbers and its time limit's count. It can be loaded into any environment of any batch with the
  // same config, even before a reset. Loading shows no observation, so keep that beside the state.
  // Load only what this run saved. Where states are out of reach both fail with kUnimplemented and
  // the reason, even for no indices.
  virtual absl::Status SaveStates(std::span<const int64_t> /*indices*/,
                                  std::span<std::string> /*states*/) {
    return absl::UnimplementedError("this environment cannot save its state");
  }
  virtual absl::Status LoadStates(std::span<const int64_t> /*indices*/,
                                  std::span<const std::string_view> /*states*/) {
    return absl::UnimplementedError("this environment cannot restore its state");
  }

  // The running statistics of its wrappers, as JSON, or empty if they keep none. They may lag by a
  // hundredth of the steps taken.
  virtual std::string WrapperStatistics() { return ""; }
  // Gives them to every environment, whose steps then change them unless they are `frozen`. A
  // failure shows in the next Step.
  virtual void SetWrapperStatistics(const std::string& /*statistics*/, bool /*frozen*/) {}

  // With spec().goals. After KeepGoals, each environment keeps its steps until a reset, or until
  // they are relabelled. Stretches count from the first that it has. Relabel fails with
  // kInvalidArgument if the rewards that were given are not those that it would compute.
  virtual void KeepGoals() {}
  virtual absl::StatusOr<Relabelled> Relabel(int64_t /*index*/, std::span<const Stretch> /*all*/) {
    return Invalid("this environment has no goals");
  }

  // A picture of one environment, which has been reset. Its config must have `render` set.
  virtual absl::StatusOr<Frame> Render(int64_t /*index*/) {
    return absl::UnimplementedError("this environment cannot be drawn");
  }
};

}  // namespace greenroom
