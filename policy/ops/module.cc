// module {features, weights, calls, onnx, ...}: a user's PyTorch module, from the observation's
// leaves to a vector
#include "policy/module/module.h"

#include "common/data/json_numbers.h"
#include "policy/module/onnx_runtime.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& attributes, std::span<const ColumnType> inputs) {
  if (attributes.at("inputs") != inputs.size()) return Damaged("it takes other inputs");
  GR_RETURN_IF_ERROR(CheckCalls(attributes));
  GR_ASSIGN_OR_RETURN(const int64_t features, IntegerAt(attributes, "features"));
  GR_RETURN_IF_ERROR(IntegerAt(attributes, "row_bytes").status());
  if (!attributes.at("onnx").is_string() || !attributes.at("source").is_string() ||
      !std::ranges::all_of(attributes.at("dropouts"), &Json::is_string)) {
    return Damaged("its onnx, source and dropouts must be text");
  }
  GR_ASSIGN_OR_RETURN(const std::vector<ModuleWeight> weights, WeightsOfModule(attributes));
  OpSignature signature = {{FloatVector(features)}};
  for (const ModuleWeight& weight : weights)
    signature.weights.emplace_back(weight.name, weight.type);
  return signature;
}

absl::StatusOr<std::function<absl::Status()>> BindOnnx(const Json& attributes,
                                                       const OpColumns& columns) {
  std::vector<const Column*> inputs = columns.inputs;
  std::ranges::copy_if(columns.weights, std::back_inserter(inputs),
                       [](const Column* weight) { return weight->dtype() == DType::kFloat32; });
  GR_ASSIGN_OR_RETURN(std::string model, OnnxOfModule(attributes));
  return onnx_runtime::Bind(std::move(model), inputs, *columns.outputs[0]);
}

std::function<void()> Bind(const Json& attributes, const OpColumns& columns) {
  absl::Status& failure = *columns.failure;
  auto run = BindOnnx(attributes, columns);
  failure.Update(run.status());
  return [run = std::move(run), &failure, &features = *columns.outputs[0]] {
    failure.Update(Within("network.encoder", run.ok() ? (*run)() : run.status()));
    if (failure.ok() && !IsFinite(features)) {
      failure = Failed(
          "network.encoder gave NaN or infinity. Look for a division by 0, or attention in which "
          "everything is masked");
    }
  };
}

const bool kRegistered = Registry<OpDefinition>::Add(
    kModuleOp, {OpDefinition::kOneOrMore, Signature, Bind, onnx_runtime::Load});

}  // namespace
}  // namespace greenroom
