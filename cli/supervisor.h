#pragma once

#include <stop_token>

#include "common/core/run_folder.h"

namespace greenroom {

// Runs the run in `folder` on this machine and shows its progress, until it ends or `stop`. A role
// that dies is started again, unless it keeps dying. With no `actors`, the run is inline.
absl::Status Supervise(const RunFolder& folder, int64_t actors, const std::stop_token& stop);

}  // namespace greenroom
