#pragma once

#include <stop_token>

#include "common/core/run_folder.h"

namespace greenroom {

// The processes beside the learner. With no actors, the run is inline.
struct Crew {
  int64_t actors = 0;
  int64_t shards = 0;
  bool evaluator = false;
};

// Runs the run in `folder` on this machine and shows its progress, until it ends or `stop`. A role
// that dies is started again, unless it keeps dying.
absl::Status Supervise(const RunFolder& folder, const Crew& crew, const std::stop_token& stop);

}  // namespace greenroom
