// relu: max(x, 0)
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& /*attributes*/,
                                      std::span<const ColumnType> inputs) {
  if (inputs[0].dtype != DType::kFloat32) return Damaged("it cannot take ", inputs[0].ToString());
  return OpSignature{{inputs[0]}};
}

std::function<void()> Bind(const Json& /*attributes*/, const OpColumns& columns) {
  return [columns] {
    std::ranges::transform(columns.inputs[0]->As<float>(), columns.outputs[0]->As<float>().begin(),
                           [](float x) { return std::max(x, 0.0F); });
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("relu", {1, Signature, Bind});

}  // namespace
}  // namespace greenroom
