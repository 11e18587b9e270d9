// concat: float32 vectors, end to end
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& /*attributes*/,
                                      std::span<const ColumnType> inputs) {
  int64_t total = 0;
  for (const ColumnType& input : inputs) {
    GR_ASSIGN_OR_RETURN(const int64_t size, VectorSize(input));
    total += size;
  }
  return OpSignature{{FloatVector(total)}};
}

std::function<void()> Bind(const Json& /*attributes*/, const OpColumns& columns) {
  return [columns] {
    float* to = columns.outputs[0]->As<float>().data();
    for (int64_t row = 0; row < columns.batch; ++row) {
      for (const Column* input : columns.inputs) {
        const int64_t size = input->shape()[1];
        to = std::copy_n(input->As<float>().data() + row * size, size, to);
      }
    }
  };
}

const bool kRegistered =
    Registry<OpDefinition>::Add("concat", {OpDefinition::kOneOrMore, Signature, Bind});

}  // namespace
}  // namespace greenroom
