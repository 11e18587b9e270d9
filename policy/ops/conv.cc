// conv {channels, kernel, stride, padding, activation}: a convolution, padded with zeros
#include "common/data/json_numbers.h"
#include "policy/ops/onednn.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& attributes, std::span<const ColumnType> inputs) {
  GR_ASSIGN_OR_RETURN(const Window window, Window::Over(inputs[0], attributes));
  GR_ASSIGN_OR_RETURN(const int64_t channels, IntegerAt(attributes, "channels"));
  if (attributes.at("activation") != "none" && attributes.at("activation") != "relu") {
    return Damaged("its activation must be none or relu");
  }
  const Shape filters = {channels, window.kernel, window.kernel, window.channels};
  return OpSignature{{window.Output(channels)},
                     {{"weight", {DType::kFloat32, filters}}, {"bias", FloatVector(channels)}}};
}

std::function<void()> Bind(const Json& attributes, const OpColumns& columns) {
  return onednn::Bind({.batch = columns.batch,
                       .window = *Window::Over(columns.InputType(0), attributes),
                       .channels = columns.weights[0]->shape()[0],
                       .relu = attributes.at("activation") == "relu",
                       .weight = columns.weights[0]->As<float>().data(),
                       .bias = columns.weights[1]->As<float>().data(),
                       .input = columns.inputs[0]->As<float>().data(),
                       .output = columns.outputs[0]->As<float>().data()});
}

const bool kRegistered = Registry<OpDefinition>::Add("conv", {1, Signature, Bind, onednn::Load});

}  // namespace
}  // namespace greenroom
