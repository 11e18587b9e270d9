// constant {value, shape}: int64s of one value, for every row of its input, whose values it ignores
#include "common/data/json_numbers.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& attributes,
                                      std::span<const ColumnType> /*inputs*/) {
  GR_RETURN_IF_ERROR(IntegerAt(attributes, "value").status());
  GR_ASSIGN_OR_RETURN(Shape shape, IntegersAt(attributes, "shape"));
  GR_RETURN_IF_ERROR(CheckShape(shape));
  return OpSignature{{{DType::kInt64, std::move(shape)}}};
}

std::function<void()> Bind(const Json& attributes, const OpColumns& columns) {
  std::ranges::fill(columns.outputs[0]->As<int64_t>(), attributes.at("value").get<int64_t>());
  return [] {};
}

const bool kRegistered = Registry<OpDefinition>::Add("constant", {1, Signature, Bind});

}  // namespace
}  // namespace greenroom
