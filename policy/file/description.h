// A policy's description as JSON, but for its spaces, which have a form of their own.
#pragma once

#include "common/data/json.h"
#include "policy/file/policy_file.h"

namespace greenroom {

// Adds its keys to the object `json`.
void WriteDescription(const PolicyDescription& description, Json& json);

// It may let Json's exceptions escape, and leaves it to InferTypes to check that the parts fit.
absl::Status ReadDescription(const Json& json, PolicyDescription& description);

}  // namespace greenroom
