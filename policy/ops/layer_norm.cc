// layer_norm {activation, epsilon}: activation(standard · gain + bias), where `standard` is a
// vector or an image at zero mean and unit variance. An image has a gain and a bias for each
// channel.
#include "common/data/layer_norm.h"

#include "common/data/json_numbers.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<kernels::Activation> ActivationOf(const Json& attributes) {
  return kernels::ParseActivation(attributes.at("activation").get<std::string>());
}

absl::StatusOr<OpSignature> Signature(const Json& attributes, std::span<const ColumnType> inputs) {
  const ColumnType& x = inputs[0];
  if (x.dtype != DType::kFloat32 || (x.shape.size() != 1 && x.shape.size() != 3))
    return Damaged("it takes a float32 vector or image, not ", x.ToString());
  GR_RETURN_IF_ERROR(ActivationOf(attributes).status());
  GR_ASSIGN_OR_RETURN(const float epsilon, FloatAt(attributes, "epsilon"));
  if (epsilon <= 0) return Damaged("its epsilon must be above 0");
  const ColumnType weight = FloatVector(x.shape.back());
  return OpSignature{{x}, {{"gain", weight}, {"bias", weight}}};
}

std::function<void()> Bind(const Json& attributes, const OpColumns& columns) {
  const kernels::LayerNorm layer = {.size = ElementCount(columns.InputType(0).shape),
                                    .width = columns.weights[0]->shape()[0],
                                    .epsilon = attributes.at("epsilon").get<float>(),
                                    .activation = *ActivationOf(attributes),
                                    .gain = columns.weights[0]->As<float>().data(),
                                    .bias = columns.weights[1]->As<float>().data()};
  return [layer, columns] {
    kernels::LayerNormForward(layer, columns.batch, columns.inputs[0]->As<float>().data(),
                              columns.outputs[0]->As<float>().data());
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("layer_norm", {1, Signature, Bind});

}  // namespace
}  // namespace greenroom
