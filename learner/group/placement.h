// Where each of several learners computes.
#pragma once

#include <functional>
#include <span>

#include "common/rpc/credentials.h"
#include "learner/group/hardware.h"
#include "learner/group/peers.h"
#include "learner/loop/trainer.h"

namespace greenroom {

struct Place {
  std::string device;
  int threads = 1;

  bool operator==(const Place&) const = default;
};

// One for each rank. All are on the CPU, or each has a GPU of its own; `auto` goes by rank 0. Fails
// with kInvalidArgument if there are too few GPUs, or NCCL would cross a network that is not
// trusted.
absl::StatusOr<std::vector<Place>> PlaceRanks(const Config& config,
                                              std::span<const Hardware> ranks);

// What a process brings to a group.
struct Workplace {
  Hardware hardware;
  // All that it is given must outlive the trainer.
  std::function<absl::StatusOr<std::unique_ptr<Trainer>>(const Config& config, const Plan& plan,
                                                         int threads, Peers* peers)>
      make_trainer;
  SharedCredentials credentials = nullptr;  // For the shards.
};

}  // namespace greenroom
