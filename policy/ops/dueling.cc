// dueling: value [atoms] + advantages [actions · atoms] - their mean over the actions
// masked_dueling: the same, with the mean over the actions that a mask allows
#include <optional>

#include "policy/acting/mask.h"
#include "policy/ops/op.h"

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

absl::StatusOr<OpSignature> MaskedSignature(const Json& attributes,
                                            std::span<const ColumnType> inputs) {
  GR_ASSIGN_OR_RETURN(OpSignature signature, Signature(attributes, inputs));
  GR_RETURN_IF_ERROR(CheckMaskType(inputs[2], 0, inputs[1].shape[0] / inputs[0].shape[0]));
  return signature;
}

std::function<void()> Bind(const Json& /*attributes*/, const OpColumns& columns) {
  return [columns] {
    const int64_t atoms = columns.inputs[0]->shape()[1];
    const int64_t size = columns.inputs[1]->shape()[1];
    const float* value = columns.inputs[0]->As<float>().data();
    const float* advantages = columns.inputs[1]->As<float>().data();
    float* result = columns.outputs[0]->As<float>().data();
    for (int64_t row = 0; row < columns.batch;
         ++row, value += atoms, advantages += size, result += size) {
      std::optional<RowMask> mask;
      if (columns.inputs.size() > 2) mask.emplace(*columns.inputs[2], row, 0, size / atoms);
      for (int64_t atom = 0; atom < atoms; ++atom) {
        float sum = 0;
        float count = 0;
        for (int64_t i = atom, action = 0; i < size; i += atoms, ++action) {
          if (mask && !mask->Allows(action)) continue;
          sum += advantages[i];
          ++count;
        }
        const float shift = value[atom] - sum / count;
        for (int64_t i = atom; i < size; i += atoms) result[i] = advantages[i] + shift;
      }
    }
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("dueling", {2, Signature, Bind}) &&
                         Registry<OpDefinition>::Add("masked_dueling", {3, MaskedSignature, Bind});

}  // namespace
}  // namespace greenroom
