#pragma once

#include <stop_token>

#include "cli/program/arguments.h"
#include "common/core/status.h"

namespace greenroom {

// The body of greenroom-learner.
absl::Status LearnerCommand(const Arguments& arguments, const std::stop_token& stop);

}  // namespace greenroom
