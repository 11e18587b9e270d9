// A published policy, complete in itself. docs/formats.md describes its bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/core/chunk.h"
#include "common/core/spec.h"
#include "policy/graph.h"
#include "policy/head.h"

namespace greenroom {

struct PolicyDescription {
  EnvSpec spec;
  Graph graph;              // Its inputs are spec.observations.
  std::vector<Head> heads;  // One for each of spec.actions.
};

// The column in which a policy gives the log-probability of its whole action.
inline constexpr const char* kLogProb = "log_prob";

// Checks that the parts fit. The values are all that Policy::Act returns: the graph's, the action's
// leaves and kLogProb.
absl::StatusOr<GraphTypes> InferTypes(const PolicyDescription& description);

struct PolicyFile {
  PolicyVersion version;
  PolicyDescription description;
  Columns weights;
  std::string environment;  // The options of the environment that it was trained on, as YAML.
};

inline constexpr size_t kMaxPolicyBytes = size_t{4} << 30;

std::string EncodePolicy(const PolicyFile& policy);

// What it returns is safe to run: its graph is sound, and its weights fit and are finite.
absl::StatusOr<PolicyFile> DecodePolicy(std::string_view bytes);

}  // namespace greenroom
