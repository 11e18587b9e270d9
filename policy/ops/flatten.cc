// flatten {scale}: any float32 or uint8 array, times `scale`, as a float32 vector
#include "policy/ops/scale.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& attributes, std::span<const ColumnType> inputs) {
  if (inputs[0].dtype != DType::kFloat32 && inputs[0].dtype != DType::kUint8) {
    return Damaged("it cannot take ", inputs[0].ToString());
  }
  return ScaledSignature(attributes, FloatVector(ElementCount(inputs[0].shape)));
}

template <typename T>
void Scale(const Column& input, float scale, Column& output) {
  std::ranges::transform(input.As<T>(), output.As<float>().begin(),
                         [scale](T x) { return scale * static_cast<float>(x); });
}

std::function<void()> Bind(const Json& attributes, const OpColumns& columns) {
  const auto run = columns.inputs[0]->dtype() == DType::kUint8 ? Scale<uint8_t> : Scale<float>;
  return [run, columns, scale = BindScale(attributes, columns)] {
    run(*columns.inputs[0], scale(), *columns.outputs[0]);
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("flatten", {1, Signature, Bind});

}  // namespace
}  // namespace greenroom
