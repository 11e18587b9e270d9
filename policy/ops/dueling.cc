// dueling: value [atoms] + advantages [actions · atoms] - their mean over the actions
#include "policy/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& /*attributes*/,
                                      std::span<const ColumnType> inputs) {
  GR_ASSIGN_OR_RETURN(const int64_t atoms, VectorSize(inputs[0]));
  GR_ASSIGN_OR_RETURN(const int64_t size, VectorSize(inputs[1]));
  if (atoms == 0 || size % atoms != 0)
    return Damaged("its advantages are no multiple of its value");
  return OpSignature{{inputs[1]}};
}

std::function<void()> Bind(const Json& /*attributes*/, const OpColumns& columns) {
  return [columns] {
    const int64_t atoms = columns.inputs[0]->shape()[1];
    const int64_t size = columns.inputs[1]->shape()[1];
    const int64_t actions = size / atoms;
    const float* value = columns.inputs[0]->As<float>().data();
    const float* advantages = columns.inputs[1]->As<float>().data();
    float* result = columns.outputs[0]->As<float>().data();
    for (int64_t row = 0; row < columns.batch;
         ++row, value += atoms, advantages += size, result += size) {
      for (int64_t atom = 0; atom < atoms; ++atom) {
        float sum = 0;
        for (int64_t i = atom; i < size; i += atoms) sum += advantages[i];
        const float shift = value[atom] - sum / static_cast<float>(actions);
        for (int64_t i = atom; i < size; i += atoms) result[i] = advantages[i] + shift;
      }
    }
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("dueling", {2, Signature, Bind});

}  // namespace
}  // namespace greenroom
