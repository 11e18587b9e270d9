// normalize {clip, epsilon}: (x - mean) / sqrt(variance + epsilon), kept within ±clip
// normalize_image {clip, epsilon}: the same for an image, with one variance for each channel
#include <cmath>

#include "common/data/json_numbers.h"
#include "policy/ops/op.h"

namespace greenroom {
namespace {

template <size_t kRank>
absl::StatusOr<OpSignature> Signature(const Json& attributes, std::span<const ColumnType> inputs) {
  const ColumnType& x = inputs[0];
  if (x.dtype != DType::kFloat32 || x.shape.size() != kRank)
    return Damaged("it takes a float32 ", kRank == 1 ? "vector" : "image", ", not ", x.ToString());
  GR_ASSIGN_OR_RETURN(const float clip, FloatAt(attributes, "clip"));
  GR_ASSIGN_OR_RETURN(const float epsilon, FloatAt(attributes, "epsilon"));
  if (clip <= 0 || epsilon < 0) return Damaged("its clip or epsilon is out of range");
  return OpSignature{{x}, {{"mean", x}, {"variance", FloatVector(x.shape.back())}}};
}

std::function<void()> Bind(const Json& attributes, const OpColumns& columns) {
  const std::span<const float> mean = columns.weights[0]->As<float>();
  const std::span<const float> variance = columns.weights[1]->As<float>();
  const auto epsilon = attributes.at("epsilon").get<float>();
  std::vector<float> factors(mean.size());
  for (size_t i = 0; i < factors.size(); ++i) {
    factors[i] =
        i < variance.size() ? 1 / std::sqrt(variance[i] + epsilon) : factors[i - variance.size()];
  }
  return [clip = attributes.at("clip").get<float>(), mean, factors = std::move(factors), columns] {
    const float* x = columns.inputs[0]->As<float>().data();
    float* y = columns.outputs[0]->As<float>().data();
    for (int64_t row = 0; row < columns.batch; ++row, x += mean.size(), y += mean.size()) {
      for (size_t i = 0; i < mean.size(); ++i)
        y[i] = std::clamp((x[i] - mean[i]) * factors[i], -clip, clip);
    }
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("normalize", {1, Signature<1>, Bind}) &&
                         Registry<OpDefinition>::Add("normalize_image", {1, Signature<3>, Bind});

}  // namespace
}  // namespace greenroom
