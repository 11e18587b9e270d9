#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace greenroom {

// The learners of a run, as one of them sees them. Every one must make the same calls in the same
// order, and each call waits for the others'. Once a learner is lost, all calls fail.
class Peers {
 public:
  virtual ~Peers() = default;

  virtual int64_t rank() const = 0;
  virtual int64_t size() const = 0;

  // Replace the values with their sums over all learners, which are the same bits on each.
  virtual absl::Status AllReduce(std::span<float> values) = 0;
  virtual absl::Status AllReduce(std::span<double> values) = 0;

  // Returns rank 0's `bytes`.
  virtual absl::StatusOr<std::string> Broadcast(std::string bytes) = 0;

  // Fails once a learner is lost. Unlike the rest, it is thread-safe and never waits.
  virtual absl::Status Health() const = 0;
};

}  // namespace greenroom
