// What a plugin says of itself, checked.
#pragma once

#include <string>

#include "include/greenroom/plugin.h"

#include "common/data/spec.h"

namespace greenroom {

absl::StatusOr<const GreenroomPlugin*> LoadPlugin(std::string path);

// The leaves keep the plugin's order.
absl::StatusOr<EnvSpec> ReadSpaces(const GreenroomSpaces& spaces);

}  // namespace greenroom
