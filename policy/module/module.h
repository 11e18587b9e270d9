// A user's PyTorch module, as the attributes of one node. docs/formats.md describes them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "policy/file/graph.h"

namespace greenroom {

inline constexpr const char* kModuleOp = "module";

struct ModuleWeight {
  std::string name;  // In the module, which is its role in the node.
  ColumnType type;
  bool learned = false;
};

// The pure tensor operations that a module may call, with no namespace, overload or underscores
// around them.
const std::set<std::string, std::less<>>& ModuleOperations();

// All three may let Json's exceptions escape.
absl::Status CheckCalls(const Json& attributes);
absl::StatusOr<std::vector<ModuleWeight>> WeightsOfModule(const Json& attributes);
absl::StatusOr<std::string> OnnxOfModule(const Json& attributes);

// The names by which its ONNX form knows its inputs, and its one output.
inline std::string OnnxInput(size_t index) { return absl::StrCat("x", index); }
inline constexpr const char* kOnnxOutput = "y";

// Null if there is none.
const Node* FindModule(const Graph& graph);

}  // namespace greenroom
