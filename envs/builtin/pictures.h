#pragma once

#include <span>
#include <string_view>

#include "envs/environment.h"

namespace greenroom {

// A picture of the built-in environment `name`, from its simulator's `state`. Fails with
// kUnimplemented for one that has nothing to show.
absl::StatusOr<Frame> DrawBuiltin(std::string_view name, std::span<const double> state);

}  // namespace greenroom
