// Whether a run fits, worked out before it starts.
#pragma once

#include <string>

#include "learner/config.h"

namespace greenroom {

// Up to three wait to be sent while one is made.
inline constexpr double kChunksInAnActor = 4;

// Bytes for the run's own data at its fullest. Programs and simulators take theirs on top.
struct MemoryNeeds {
  double chunk = 0;
  double item = 0;   // Off-policy.
  double actor = 0;  // Each.
  double replay = 0;
  double learner = 0;  // On its host.
  double gpu = 0;

  std::string ToString() const;
};

absl::StatusOr<MemoryNeeds> EstimateMemory(const Config& config, const Plan& plan,
                                           bool on_gpu = false);

// Refuses chunks that cannot be sent or stored, and `needed` bytes that exceed `available`.
absl::Status CheckFits(const Config& config, const MemoryNeeds& needs, double needed,
                       double available);

}  // namespace greenroom
