// normalize {clip, epsilon}: (x - mean) / sqrt(variance + epsilon), kept within ±clip
#include <cmath>

#include "common/data/json_numbers.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& attributes, std::span<const ColumnType> inputs) {
  GR_RETURN_IF_ERROR(VectorSize(inputs[0]).status());
  GR_ASSIGN_OR_RETURN(const float clip, FloatAt(attributes, "clip"));
  GR_ASSIGN_OR_RETURN(const float epsilon, FloatAt(attributes, "epsilon"));
  if (clip <= 0 || epsilon < 0) return Damaged("its clip or epsilon is out of range");
  return OpSignature{{inputs[0]}, {{"mean", inputs[0]}, {"variance", inputs[0]}}};
}

std::function<void()> Bind(const Json& attributes, const OpColumns& columns) {
  const auto clip = attributes.at("clip").get<float>();
  const auto epsilon = attributes.at("epsilon").get<float>();
  std::vector<float> scale;
  for (const float variance : columns.weights[1]->As<float>()) {
    scale.push_back(1 / std::sqrt(variance + epsilon));
  }
  return [clip, scale = std::move(scale), columns] {
    const std::span<const float> mean = columns.weights[0]->As<float>();
    const float* x = columns.inputs[0]->As<float>().data();
    float* y = columns.outputs[0]->As<float>().data();
    for (int64_t row = 0; row < columns.batch; ++row, x += mean.size(), y += mean.size()) {
      for (size_t i = 0; i < mean.size(); ++i)
        y[i] = std::clamp((x[i] - mean[i]) * scale[i], -clip, clip);
    }
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("normalize", {1, Signature, Bind});

}  // namespace
}  // namespace greenroom
