// A user's module is in ONNX's operators already, and only has to be joined to the model.
#include "policy/module/module.h"

#include "policy/onnx/translation.h"

namespace greenroom::onnx {
namespace {

std::vector<Value> Module(const OpSite& op) {
  std::vector<Name> inputs(op.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = op.Input(i);
  const std::vector<ModuleWeight> weights = *WeightsOfModule(op.node.attributes);
  for (const ModuleWeight& weight : weights) {
    if (weight.type.dtype == DType::kFloat32) inputs.push_back(op.Weight(weight.name));
  }
  return {Value{op.model.Include(OnnxOfModule(op.node.attributes).value_or(""), inputs)}};
}

const bool kRegistered = Registry<OpTranslation>::Add(kModuleOp, {Module});

}  // namespace
}  // namespace greenroom::onnx
