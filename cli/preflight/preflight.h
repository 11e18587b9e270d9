// What is checked and chosen before a run starts.
#pragma once

#include <stop_token>

#include "common/os/run_folder.h"
#include "learner/sizing.h"

namespace greenroom {

struct Preflight {
  EnvSpec spec;
  std::string network;  // As DescribeNetwork.
  MemoryNeeds memory;
  double total_memory = 0;  // With every role on one machine.
};

enum class Placement : uint8_t { kHere, kElsewhere };

// Makes the environment and the plan, and settles a preset of `auto`. Refuses a run that is placed
// here and that this machine cannot hold.
absl::StatusOr<Preflight> RunPreflight(Config& config, const std::stop_token& stop,
                                       Placement placement = Placement::kHere);

// Succeeds if a new run could read its init_from, and suits `config` to that.
absl::Status CheckWarmStart(Config& config);

// config.run_dir, or a new name under runs/.
RunFolder ChooseRunFolder(const Config& config);

// Succeeds if `folder` holds a run that may go on with `config`.
absl::Status CheckCanResume(const Config& config, const RunFolder& folder);

}  // namespace greenroom
