#include "policy/module/module.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

#include "common/core/limits.h"
#include "common/core/text.h"
#include "common/data/json_numbers.h"
#include "policy/module/operations.h"

namespace greenroom {
namespace {

// Of a name such as "aten::add_.Tensor".
bool IsPure(std::string_view op) {
  if (!absl::ConsumePrefix(&op, "aten::")) return false;
  op = op.substr(0, op.find('.'));
  while (absl::ConsumePrefix(&op, "_") || absl::ConsumeSuffix(&op, "_")) {
  }
  return ModuleOperations().contains(op);
}

}  // namespace

const std::set<std::string, std::less<>>& ModuleOperations() {
  static const auto* operations = new std::set<std::string, std::less<>>(
      absl::StrSplit(kOperationsText, absl::ByAsciiWhitespace(), absl::SkipEmpty()));
  return *operations;
}

absl::Status CheckCalls(const Json& attributes) {
  const Json& calls = attributes.at("calls");
  if (calls.size() > kMaxModuleCalls)
    return Damaged("it has over ", FormatCount(kMaxModuleCalls), " calls");
  for (const Json& call : calls) {
    const auto& op = call.at("op").get_ref<const std::string&>();
    if (!IsPure(op)) return Damaged("'", Excerpt(op), "' is not among a policy's operations");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<ModuleWeight>> WeightsOfModule(const Json& attributes) {
  std::vector<ModuleWeight> weights;
  std::set<std::string> names;
  for (const Json& entry : attributes.at("weights")) {
    ModuleWeight weight = {.name = entry.at("name"), .learned = entry.at("learned")};
    GR_ASSIGN_OR_RETURN(weight.type.dtype, ParseDType(entry.at("dtype").get<std::string>()));
    GR_ASSIGN_OR_RETURN(weight.type.shape, IntegersAt(entry, "shape"));
    if (!names.insert(weight.name).second)
      return Damaged("two weights are called '", Excerpt(weight.name), "'");
    if (weight.learned && weight.type.dtype != DType::kFloat32)
      return Damaged("'", Excerpt(weight.name), "' is learned, and is not float32");
    weights.push_back(std::move(weight));
  }
  return weights;
}

absl::StatusOr<std::string> OnnxOfModule(const Json& attributes) {
  std::string bytes;
  if (absl::Base64Unescape(attributes.at("onnx").get_ref<const std::string&>(), &bytes))
    return bytes;
  return Damaged("a module's ONNX form is not base64");
}

const Node* FindModule(const Graph& graph) {
  const auto found = std::ranges::find(graph, kModuleOp, &Node::op);
  return found == graph.end() ? nullptr : &*found;
}

}  // namespace greenroom
