// A run's status: read from its folder, and told to people and programs.
#pragma once

#include <string>
#include <vector>

#include "common/data/json.h"
#include "common/os/run_folder.h"
#include "greenroom/v1/learner.pb.h"

namespace greenroom {

// For a run with no learner. Its state is "finished", or "stopped" if a learner would resume it. It
// has no stop_reason if the last learner died.
absl::StatusOr<v1::RunStatus> ReadStoredStatus(const RunFolder& folder);

// Why the learner's last save failed, and those of the shards that keep their folders in the run's.
std::vector<std::string> ReadSaveErrors(const RunFolder& folder);

// "12,345 steps  6,789 steps/s  return 123.4  0:12 left"
std::string Describe(const v1::RunStatus& status);

// What `status --json` prints.
Json ToJson(const v1::RunStatus& status);

// With at least three significant digits.
std::string FormatReturn(double value);

}  // namespace greenroom
