#pragma once

#include "envs/env_config.h"

namespace greenroom {

// A gym: or python: environment, spread over config.workers processes that step side by side. A
// worker that dies or overruns config.timeout_seconds is replaced, until one keeps dying.
// Make it and step it on one thread, which outlives it.
absl::StatusOr<std::unique_ptr<Environment>> MakePythonEnvironment(const EnvConfig& config,
                                                                   int64_t size,
                                                                   const std::stop_token& stop);

}  // namespace greenroom
