// Changes to the config of a run that is training.
#pragma once

#include <string>
#include <vector>

#include "common/os/run_folder.h"
#include "learner/config.h"

namespace greenroom {

// Applies "key=value" `assignments` to `config`, once they are safe in `folder`. Returns the new
// values by their keys. If any cannot be made, none is.
absl::StatusOr<Json> ChangeConfig(const std::vector<std::string>& assignments,
                                  const RunFolder& folder, Config& config);

// A launcher restarts a learner with the config that it first gave it. So wherever `config` has a
// value that ChangeConfig has since replaced, it gets the folder's.
absl::Status KeepChanges(const RunFolder& folder, Config& config);

}  // namespace greenroom
