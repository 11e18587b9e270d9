// add_relu: max(x + y, 0)
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& /*attributes*/,
                                      std::span<const ColumnType> inputs) {
  GR_RETURN_IF_ERROR(VectorSize(inputs[0]).status());
  if (inputs[0] != inputs[1]) return Damaged("its inputs differ in type");
  return OpSignature{{inputs[0]}};
}

std::function<void()> Bind(const Json& /*attributes*/, const OpColumns& columns) {
  return [columns] {
    std::ranges::transform(columns.inputs[0]->As<float>(), columns.inputs[1]->As<float>(),
                           columns.outputs[0]->As<float>().begin(),
                           [](float x, float y) { return std::max(x + y, 0.0F); });
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("add_relu", {2, Signature, Bind});

}  // namespace
}  // namespace greenroom
