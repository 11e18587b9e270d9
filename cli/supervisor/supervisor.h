#pragma once

#include <stop_token>

#include "cli/program/arguments.h"
#include "common/os/run_folder.h"
#include "learner/config.h"

namespace greenroom {

// Runs the run in `folder` on this machine and shows its progress, until it ends or `stop`. A role
// that dies or stays frozen is started again, unless it keeps dying.
absl::Status Supervise(const RunFolder& folder, const Config& config, const Arguments& train,
                       const std::stop_token& stop);

}  // namespace greenroom
