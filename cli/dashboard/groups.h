#pragma once

#include <string>
#include <vector>

#include "learner/config.h"

namespace greenroom {

// For each run, the name of its group: those that differ only by their seeds. It is made of the
// keys that tell the groups apart. All are empty unless some group has several runs. A null config
// is in no group.
std::vector<std::string> GroupNames(const std::vector<const Config*>& configs);

// "key=value". Anyone on the machine may read the dashboard, so text that the user gave is left
// out.
std::string PublicAssignment(const std::string& key, const Json& value);

}  // namespace greenroom
