// An exported policy names its environment's arguments, and may go to anyone. Text among them may
// be a path or a licence key, so it is withheld.
#pragma once

#include <string>
#include <vector>

#include "envs/env_config.h"

namespace greenroom {

// What a policy file keeps of the environment's options: nothing that belongs to one host.
std::string PortableEnvironment(const EnvConfig& env);

// `environment` is a policy's, as YAML. Numbers and flags stay, and of text only its key.
absl::StatusOr<std::string> WithholdText(const std::string& environment);

// Reads a policy's environment, whether or not text was withheld.
absl::StatusOr<EnvConfig> ReadPolicyEnvironment(const std::string& environment);

// The dotted keys of `env_args` and `reset_options` that are still withheld.
std::vector<std::string> WithheldKeys(const EnvConfig& env);

}  // namespace greenroom
