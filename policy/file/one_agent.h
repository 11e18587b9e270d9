#pragma once

#include "policy/file/policy_file.h"

namespace greenroom {

// The policy of one agent of a game, which takes that agent's own observation.
absl::StatusOr<PolicyFile> PolicyOfAgent(const PolicyFile& file, std::string_view agent);

// Refuses a file that plays several agents, and names them.
absl::Status CheckPlaysOneAgent(const PolicyFile& file);

}  // namespace greenroom
