// A policy as the weights in which it differs from a `base` of the same description. A module's
// graph and its frozen weights then reach an actor only once.
#pragma once

#include "policy/file/policy_file.h"

namespace greenroom {

std::string EncodeUpdate(const PolicyFile& base, const PolicyFile& policy);
absl::StatusOr<PolicyFile> DecodeUpdate(const PolicyFile& base, std::string_view bytes);

}  // namespace greenroom
