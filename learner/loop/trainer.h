// The learner's loop sees LibTorch only through this interface, which throws nothing.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "learner/config.h"

namespace greenroom {

// A table's batch has this column too: each item's importance weight, [1, item].
inline constexpr const char* kWeight = "weight";

// A dataset's batch may have items that are not to be learned from, in columns under this name.
inline constexpr const char* kHeldOut = "held_out";

using MetricValues = std::map<std::string, double>;

struct Learned {
  int64_t updates = 0;            // Optimiser steps.
  std::vector<float> priorities;  // Off-policy: one for each item.
};

// What learning from one batch left.
struct Collected {
  Learned learned;
  bool sound = false;  // As IsSound.
  Columns weights;     // As PolicyWeights.
};

inline absl::Status BrokenOffError() { return absl::CancelledError("the batch was broken off"); }

// Use it on the thread that made it.
class Trainer {
 public:
  virtual ~Trainer() = default;

  virtual std::string device() const = 0;

  // Learns from `parts`, joined along their second dimension, `env_steps` steps into the run.
  virtual absl::StatusOr<Learned> Learn(std::span<const Columns> parts, int64_t env_steps) = 0;

  // For a trainer that stands for several learners: each fetches its own share of the chunks, which
  // must have `schema`. The next batch then has no parts. Fails with kUnavailable if one is lost.
  virtual absl::Status DrawShares(std::span<const Ticket> /*chunks*/, const Schema& /*schema*/) {
    return Failed("one learner takes its chunks whole");
  }

  // Once `condition` holds, Learn may leave its batch unfinished and fail with BrokenOffError.
  // The state is then fit to save, but not to learn on from.
  virtual void BreakOffWhen(const std::function<bool()>& /*condition*/) {}

  // Learn in two halves. If the trainer `overlaps`, Begin returns while its device works, and may
  // come a second time before the first batch's Collect. `parts` need not outlive it. The other
  // methods are only for when all has been collected, except for TakeMetrics.
  virtual bool overlaps() const { return false; }
  virtual absl::Status Begin(std::span<const Columns> parts, int64_t env_steps) {
    GR_ASSIGN_OR_RETURN(learned_, Learn(parts, env_steps));
    return absl::OkStatus();
  }
  virtual absl::StatusOr<Collected> Collect() {
    GR_ASSIGN_OR_RETURN(const bool sound, IsSound());
    GR_ASSIGN_OR_RETURN(Columns weights, PolicyWeights());
    return Collected{std::move(learned_), sound, std::move(weights)};
  }

  // The config's live options have changed.
  virtual void FollowChange(const Config& /*config*/) {}

  // The weights that the plan's policy needs.
  virtual absl::StatusOr<Columns> PolicyWeights() = 0;

  // Means since the last call.
  virtual absl::StatusOr<MetricValues> TakeMetrics() = 0;

  // False once a NaN or an infinity has reached any part of the state.
  virtual absl::StatusOr<bool> IsSound() = 0;

  virtual absl::StatusOr<Columns> Save() = 0;
  virtual absl::Status Restore(const Columns& state) = 0;

 private:
  Learned learned_;
};

// `config` and `plan` must outlive the trainer.
using TrainerFactory =
    std::function<absl::StatusOr<std::unique_ptr<Trainer>>(const Config& config, const Plan& plan)>;

}  // namespace greenroom
