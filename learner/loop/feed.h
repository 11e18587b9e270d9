#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "learner/loop/cluster.h"
#include "learner/loop/progress.h"
#include "learner/loop/trainer.h"
#include "learner/report/reporter.h"

namespace greenroom {

struct Batch {
  std::vector<Columns> parts;  // To be joined along their second dimension.
  int64_t env_steps = 0;       // Where schedules stand. Offline, they count updates.
};

// Where the learner's batches come from. It counts the actors' work into `progress`.
class Feed {
 public:
  virtual ~Feed() = default;

  // Waits up to about `seconds` for a batch.
  virtual absl::StatusOr<std::optional<Batch>> Next(double seconds) = 0;

  // The oldest batch that was not yet finished has been learned from.
  virtual absl::Status Finish(std::span<const float> priorities) = 0;

  // The run is ending, so what has been gathered will not be used.
  virtual void Abandon() {}

  virtual std::string WaitingFor() const = 0;
};

// All must outlive the feed.
struct FeedParts {
  const Config& config;
  const Plan& plan;
  Cluster& cluster;
  Progress& progress;
  Reporter& reporter;
  Trainer& trainer;
  std::stop_token stop;
};

}  // namespace greenroom
