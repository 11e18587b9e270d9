// add: x + y
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& /*attributes*/,
                                      std::span<const ColumnType> inputs) {
  if (inputs[0].dtype != DType::kFloat32 || inputs[0] != inputs[1]) {
    return Damaged("it takes two float32 arrays of one shape");
  }
  return OpSignature{{inputs[0]}};
}

std::function<void()> Bind(const Json& /*attributes*/, const OpColumns& columns) {
  return [columns] {
    std::ranges::transform(columns.inputs[0]->As<float>(), columns.inputs[1]->As<float>(),
                           columns.outputs[0]->As<float>().begin(), std::plus());
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("add", {2, Signature, Bind});

}  // namespace
}  // namespace greenroom
