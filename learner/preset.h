// Defaults by kind of task. Each algorithm has its own part of a preset, in its plan.cc.
#pragma once

#include <string>
#include <vector>

#include "learner/config.h"

namespace greenroom {

// YAML that amends the defaults of `algorithm`, each layer over the one before.
std::vector<std::string> PresetLayers(const std::string& preset,
                                      const AlgorithmDefinition& algorithm);

// Reads `config` again, with one more "key=value".
absl::Status Amend(const std::string& assignment, Config& config);

// If the preset is `auto`, reads `config` again with `preset`, or with the one that suits `spec`.
absl::Status SettlePreset(const std::string& preset, Config& config);
absl::Status SettlePreset(const EnvSpec& spec, Config& config);

// For env_workers. An emulator is slow enough to be worth every core of this machine.
int64_t DefaultWorkers(const Config& config);

}  // namespace greenroom
