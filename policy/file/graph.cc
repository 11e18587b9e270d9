#include "policy/file/graph.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "common/core/limits.h"
#include "common/core/text.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::Status AddTypes(const Node& node, GraphTypes& types) {
  const OpDefinition* op = Registry<OpDefinition>::Find(node.op);
  if (op == nullptr) return absl::UnimplementedError("this op needs a newer Greenroom");
  if (op->inputs == OpDefinition::kOneOrMore) {
    if (node.inputs.empty()) return Damaged("it takes one or more inputs");
  } else if (std::ssize(node.inputs) != op->inputs) {
    return Damaged("it takes ", op->inputs, " inputs");
  }
  for (const std::string& name : node.outputs) {
    if (name.size() > kMaxNameBytes) {
      return Damaged("the name '", Excerpt(name), "' is longer than ", kMaxNameBytes, " bytes");
    }
  }
  std::vector<ColumnType> inputs;
  for (const std::string& name : node.inputs) {
    if (!types.values.contains(name))
      return Damaged("nothing before it makes '", Excerpt(name), "'");
    inputs.push_back(types.values.at(name));
  }
  OpSignature signature;
  try {
    GR_ASSIGN_OR_RETURN(signature, op->signature(node.attributes, inputs));
  } catch (const Json::exception& error) {
    return Damaged(error.what());
  }
  if (node.outputs.size() != signature.outputs.size()) {
    return Damaged("it has ", signature.outputs.size(), " outputs");
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    GR_RETURN_IF_ERROR(CheckShape(signature.outputs[i].shape));
    if (signature.outputs[i].bytes() == 0) return Damaged("'", node.outputs[i], "' is empty");
    if (!types.values.emplace(node.outputs[i], signature.outputs[i]).second) {
      return Damaged("'", node.outputs[i], "' is made twice");
    }
  }
  for (const auto& [role, type] : signature.weights) {
    GR_RETURN_IF_ERROR(CheckShape(type.shape));
    types.weights.emplace(node.WeightName(role), type);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<GraphTypes> InferTypes(const Graph& graph, const Schema& inputs) {
  if (graph.size() > kMaxGraphNodes) {
    return Damaged("a network has over ", FormatCount(kMaxGraphNodes), " ops");
  }
  GraphTypes types = {.values = inputs};
  for (const Node& node : graph) {
    GR_RETURN_IF_ERROR(Within(absl::StrCat("op '", Excerpt(node.op), "'"), AddTypes(node, types)));
  }
  return types;
}

Graph Slice(const Graph& graph, const std::vector<std::string>& given,
            const std::vector<std::string>& outputs) {
  std::set<std::string> wanted(outputs.begin(), outputs.end());
  const auto is_needed = [&](const std::string& name) {
    return wanted.contains(name) && std::ranges::find(given, name) == given.end();
  };
  Graph slice;
  for (const Node& node : std::views::reverse(graph)) {
    if (std::ranges::none_of(node.outputs, is_needed)) continue;
    wanted.insert(node.inputs.begin(), node.inputs.end());
    slice.push_back(node);
  }
  std::ranges::reverse(slice);
  return slice;
}

}  // namespace greenroom
