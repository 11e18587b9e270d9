#pragma once

#include "envs/env_config.h"

namespace greenroom {

// A plugin: environment, from a library that follows include/greenroom/plugin.h. It runs on the
// calling thread, and the library stays loaded for good.
absl::StatusOr<std::unique_ptr<Environment>> MakePluginEnvironment(const EnvConfig& config,
                                                                   int64_t size);

}  // namespace greenroom
