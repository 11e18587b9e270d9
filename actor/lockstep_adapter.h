#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "common/core/random.h"
#include "envs/environment.h"
#include "policy/acting/policy.h"

namespace greenroom {

// Fits a vector, whose members can only step together, to the columns of a chunk. The vector may
// have more members than there are columns, and may leave no step for a final observation's row.
//
// So the policy plays every member here, and the last few steps are kept. Each column follows one
// episode through them from its start to its end, and then takes the oldest that no column has. An
// episode that no column takes in time is played out, and is not recorded.
class LockstepAdapter final : public Environment {
 public:
  // In `interrupted`: the column had no episode, and so took no step.
  static constexpr uint8_t kWaited = 2;

  static bool IsNeeded(const Environment& members, int64_t columns) {
    return members.size() > columns || members.coupling() == Coupling::kResetsApart;
  }

  // `policy` has the batch of `members`. Both must outlive it.
  LockstepAdapter(Environment& members, Policy& policy, int64_t columns, const ChunkPlan& plan,
                  int64_t info_count, uint64_t seed);

  const EnvSpec& spec() const override { return members_.spec(); }
  int64_t size() const override { return std::ssize(places_); }
  void Seed(int64_t index, uint64_t seed) override { members_.Seed(index, seed); }
  absl::Status SetResetOptions(const Json& options) override;

  // Stands in for Policy::Act before each Step but the first, and returns what the policy made of
  // each column's observation. Step gives the outcome of those actions, whatever `actions` holds.
  absl::StatusOr<const Columns*> Act();
  absl::Status Step(std::span<const Move> moves, const Columns& actions,
                    StepResult& result) override;

 private:
  // One step of all members. The newest has not been taken yet.
  struct Moment {
    Columns observations;
    std::vector<uint8_t> starts;
    std::vector<uint8_t> taken;  // A column has the episode that starts here.
    Columns outputs;
    StepResult outcome;
  };
  struct Place {
    int64_t time = 0;
    int64_t member = 0;
  };

  absl::Status Play();
  absl::Status Exchange();
  void BeginMoment();
  Moment& At(int64_t time) { return moments_[moments_.size() - 1 - (now_ - time)]; }
  std::optional<Place> FindEpisode();
  bool Follow(int64_t column, StepResult& result);

  Environment& members_;
  Policy& policy_;
  const int64_t most_lag_;         // In steps, from the members to a column.
  std::vector<std::string> kept_;  // Of the policy's outputs.
  Random random_;

  // For each member:
  Columns actions_;
  StepResult result_;
  std::vector<Move> moves_;
  std::vector<uint8_t> starts_;
  std::vector<int64_t> steps_;

  std::deque<Moment> moments_;
  int64_t now_ = 0;

  // For each column:
  std::vector<std::optional<Place>> places_;
  Columns outputs_;
};

}  // namespace greenroom
