#pragma once

#include <string>
#include <vector>

#include "common/core/status.h"

namespace greenroom {

// One combination of a sweep's values.
struct Trial {
  std::vector<std::string> assignments;  // All of them, each with one value.
  std::string name;                      // Of its folder.
  std::string group;                     // Its assignments that vary, but for the seed.
};

// Each of `words` is key=value or key=value,value,... A comma in brackets or quotes is part of its
// value. The last key varies fastest.
absl::StatusOr<std::vector<Trial>> ExpandGrid(const std::vector<std::string>& words);

}  // namespace greenroom
