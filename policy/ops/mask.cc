// mask {offset}: each score whose choice is allowed, and kMaskedScore for the others
#include "policy/acting/mask.h"

#include "common/data/json_numbers.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& attributes, std::span<const ColumnType> inputs) {
  GR_ASSIGN_OR_RETURN(const int64_t size, VectorSize(inputs[0]));
  GR_ASSIGN_OR_RETURN(const int64_t offset, IntegerAt(attributes, "offset"));
  GR_RETURN_IF_ERROR(CheckMaskType(inputs[1], offset, size));
  return OpSignature{{inputs[0]}};
}

std::function<void()> Bind(const Json& attributes, const OpColumns& columns) {
  return [columns, offset = attributes.at("offset").get<int64_t>()] {
    const int64_t size = columns.inputs[0]->shape()[1];
    const float* scores = columns.inputs[0]->As<float>().data();
    float* result = columns.outputs[0]->As<float>().data();
    for (int64_t row = 0; row < columns.batch; ++row, scores += size, result += size) {
      const RowMask mask(*columns.inputs[1], row, offset, size);
      for (int64_t i = 0; i < size; ++i) result[i] = mask.Allows(i) ? scores[i] : kMaskedScore;
    }
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("mask", {2, Signature, Bind});

}  // namespace
}  // namespace greenroom
