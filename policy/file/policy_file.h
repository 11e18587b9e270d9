// A published policy, complete in itself. docs/formats.md describes its bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/data/chunk.h"
#include "common/data/safetensors.h"
#include "common/data/spec.h"
#include "policy/acting/heads.h"
#include "policy/file/graph.h"
#include "policy/file/lineup.h"

namespace greenroom {

// A policy with a memory has this input, which is 0 at an episode's start, and after that what the
// graph made as kNextState on the step before.
inline constexpr const char* kState = "state";
inline constexpr const char* kNextState = "next_state";

struct PolicyDescription {
  EnvSpec spec;
  Graph graph;              // Its inputs are those of Inputs().
  std::vector<Head> heads;  // One for each of spec.actions.
  int64_t frame_stack = 1;
  int64_t state_size = 0;
  bool samples = false;  // Unless it is told otherwise, since its likeliest action is exploitable.

  // The state, and the observations. With a frame stack, each of those has it as a first dimension,
  // oldest frame first.
  Schema Inputs() const {
    Schema inputs =
        Batched(SchemaOf(spec.observations), frame_stack > 1 ? Shape{frame_stack} : Shape{});
    if (state_size > 0) inputs[kState] = {DType::kFloat32, {state_size}};
    return inputs;
  }
};

inline constexpr int64_t kMaxFrameStack = 1024;

// The column in which a policy gives the log-probability of its whole action.
inline constexpr const char* kLogProb = "log_prob";

// Checks that the parts fit. The values are all that Policy::Act returns: the graph's, the action's
// leaves and kLogProb.
absl::StatusOr<GraphTypes> InferTypes(const PolicyDescription& description);

// Refuses a policy whose values are out of all proportion to its weights.
absl::Status CheckMemory(const GraphTypes& types);

struct PolicyFile {
  PolicyVersion version;
  PolicyDescription description;
  Columns weights;
  std::string environment;  // The options of the environment that it was trained on, as YAML.
  std::string wrapper_statistics;  // Of that environment, as JSON. Empty if it has none.
  // Of a game. `description` is then that of the lineup's first policy, and `weights` has a part
  // for each.
  std::shared_ptr<const Lineup> lineup = nullptr;
  std::vector<PolicyDescription> others;

  // Of the environment that it is for.
  EnvSpec EnvironmentSpec() const { return lineup ? SpecOf(lineup->game) : description.spec; }
};

// Each of a file's policies, as a file of its own with no lineup.
std::vector<PolicyFile> SplitPolicies(const PolicyFile& file);

// Only the policy of a game is written in version 2.
inline constexpr Format kPolicyFormat = {"greenroom.policy", 2};
inline constexpr size_t kMaxPolicyBytes = size_t{4} << 30;

std::string EncodePolicy(const PolicyFile& policy);
// The same bytes, with more `metadata` and with no copy of the weights.
ArchivePieces PiecesOf(const PolicyFile& policy, Metadata metadata = {});

// What it returns is safe to run: its graph is sound, and its weights fit and are finite.
absl::StatusOr<PolicyFile> DecodePolicy(std::string_view bytes);

}  // namespace greenroom
