// What is checked and chosen before a run starts.
#pragma once

#include <stop_token>

#include "common/os/run_folder.h"
#include "learner/sizing.h"

namespace greenroom {

struct Preflight {
  EnvSpec spec;
  std::string network;  // As DescribeNetwork.
  std::string data;     // What the demonstrations hold, if there are any here.
  MemoryNeeds memory;
  double total_memory = 0;  // With every role on one machine.
};

enum class Placement : uint8_t { kHere, kElsewhere };

// Settles the keys that are `auto` until the environment is known.
absl::Status SuitEnvironment(Environment& environment, const std::stop_token& stop, Config& config);

// Makes the environment and the plan, and settles those keys. Refuses a run that is placed here and
// that this machine cannot hold. A run that is resumed has a `stored` policy.
absl::StatusOr<Preflight> RunPreflight(Config& config, const std::stop_token& stop,
                                       Placement placement = Placement::kHere,
                                       const PolicyFile* stored = nullptr);

// Succeeds if a new run could read its init_from, and suits `config` to that.
absl::Status CheckWarmStart(Config& config);

// config.run_dir, or a new name under runs/.
RunFolder ChooseRunFolder(const Config& config);

// Succeeds if `folder` holds a run that may go on with `config`.
absl::Status CheckCanResume(const Config& config, const RunFolder& folder);

}  // namespace greenroom
