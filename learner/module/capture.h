// Has the user's interpreter turn the module of `network.encoder` into data.
#pragma once

#include <stop_token>

#include "common/os/run_folder.h"
#include "learner/config.h"

namespace greenroom {

// The leaves of the observation, as a module's node takes them.
struct ModuleInputs {
  std::vector<std::string> raw;
  std::vector<std::string> normalized;  // These come last, as one vector.
};
ModuleInputs InputsOfModule(const Config& config, const EnvSpec& spec);

// Sets the config's `module`, if it names one and has none yet. Fails with kInvalidArgument on one
// that cannot be captured.
absl::Status CaptureModule(const EnvSpec& spec, const std::stop_token& stop, Config& config);

// A capture takes seconds, so `train` leaves its own in the run's folder until there is a
// checkpoint. Neither does anything for a config that names no module.
absl::Status LeaveCapture(const Config& config, const RunFolder& folder);
absl::Status TakeCapture(const RunFolder& folder, Config& config);

}  // namespace greenroom
