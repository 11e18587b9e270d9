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

using MetricValues = std::map<std::string, double>;

struct Learned {
  int64_t updates = 0;            // Optimiser steps.
  std::vector<float> priorities;  // Off-policy: one for each item.
};

// Use it on the thread that made it.
class Trainer {
 public:
  virtual ~Trainer() = default;

  virtual std::string device() const = 0;

  // Learns from `parts`, joined along their second dimension, `env_steps` steps into the run.
  virtual absl::StatusOr<Learned> Learn(std::span<const Columns> parts, int64_t env_steps) = 0;

  // The weights that the plan's policy needs.
  virtual absl::StatusOr<Columns> PolicyWeights() = 0;

  // Means since the last call.
  virtual absl::StatusOr<MetricValues> TakeMetrics() = 0;

  // False once a NaN or an infinity has reached any part of the state.
  virtual absl::StatusOr<bool> IsSound() = 0;

  virtual absl::StatusOr<Columns> Save() = 0;
  virtual absl::Status Restore(const Columns& state) = 0;
};

// `config` and `plan` must outlive the trainer.
using TrainerFactory =
    std::function<absl::StatusOr<std::unique_ptr<Trainer>>(const Config& config, const Plan& plan)>;

}  // namespace greenroom
