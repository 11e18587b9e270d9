// dense {units, activation}: activation(x · weight + bias)
#include "common/data/json_numbers.h"
#include "common/data/kernels.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<kernels::Activation> ActivationOf(const Json& attributes) {
  return kernels::ParseActivation(attributes.at("activation").get<std::string>());
}

absl::StatusOr<OpSignature> Signature(const Json& attributes, std::span<const ColumnType> inputs) {
  GR_ASSIGN_OR_RETURN(const int64_t size, VectorSize(inputs[0]));
  GR_RETURN_IF_ERROR(ActivationOf(attributes).status());
  GR_ASSIGN_OR_RETURN(const int64_t units, IntegerAt(attributes, "units"));
  return OpSignature{{FloatVector(units)},
                     {{"weight", {DType::kFloat32, {size, units}}}, {"bias", FloatVector(units)}}};
}

std::function<void()> Bind(const Json& attributes, const OpColumns& columns) {
  const kernels::Dense layer = {.inputs = columns.weights[0]->shape()[0],
                                .outputs = columns.weights[0]->shape()[1],
                                .activation = *ActivationOf(attributes),
                                .weight = columns.weights[0]->As<float>().data(),
                                .bias = columns.weights[1]->As<float>().data()};
  return [layer, columns] {
    kernels::DenseForward(layer, columns.batch, columns.inputs[0]->As<float>().data(),
                          columns.outputs[0]->As<float>().data());
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("dense", {1, Signature, Bind});

}  // namespace
}  // namespace greenroom
