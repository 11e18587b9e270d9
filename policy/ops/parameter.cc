// parameter {size}: a learned vector, the same for every row of its input, whose values it ignores
#include "common/data/json_numbers.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& attributes,
                                      std::span<const ColumnType> /*inputs*/) {
  GR_ASSIGN_OR_RETURN(const int64_t size, IntegerAt(attributes, "size"));
  const ColumnType type = FloatVector(size);
  return OpSignature{{type}, {{"value", type}}};
}

std::function<void()> Bind(const Json& /*attributes*/, const OpColumns& columns) {
  for (int64_t row = 0; row < columns.batch; ++row) {
    columns.outputs[0]->SetRow(row, columns.weights[0]->bytes());
  }
  return [] {};
}

const bool kRegistered = Registry<OpDefinition>::Add("parameter", {1, Signature, Bind});

}  // namespace
}  // namespace greenroom
