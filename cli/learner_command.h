#pragma once

#include <stop_token>

#include "cli/arguments.h"
#include "common/core/status.h"

namespace greenroom {

enum class Actors : uint8_t { kRemote, kInline };

// The body of greenroom-learner and of greenroom-inline.
absl::Status LearnerCommand(Actors actors, const Arguments& arguments, const std::stop_token& stop);

}  // namespace greenroom
