// one_hot {count, start}: a vector with 1 at index x - start; all 0 if there is no such index
#include "common/data/json_numbers.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& attributes, std::span<const ColumnType> inputs) {
  GR_RETURN_IF_ERROR(IntegerAt(attributes, "start").status());
  GR_ASSIGN_OR_RETURN(const int64_t count, IntegerAt(attributes, "count"));
  if (inputs[0] != ColumnType{DType::kInt64, {}})
    return Damaged("it cannot take ", inputs[0].ToString());
  return OpSignature{{FloatVector(count)}};
}

std::function<void()> Bind(const Json& attributes, const OpColumns& columns) {
  const auto count = attributes.at("count").get<uint64_t>();
  const auto start = static_cast<uint64_t>(attributes.at("start").get<int64_t>());
  return [count, start, columns] {
    const std::span<const int64_t> values = columns.inputs[0]->As<int64_t>();
    const std::span<float> output = columns.outputs[0]->As<float>();
    std::ranges::fill(output, 0);
    for (size_t row = 0; row < values.size(); ++row) {
      const uint64_t index = static_cast<uint64_t>(values[row]) - start;
      if (index < count) output[row * count + index] = 1;
    }
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("one_hot", {1, Signature, Bind});

}  // namespace
}  // namespace greenroom
