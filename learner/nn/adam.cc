#include "learner/nn/adam.h"

#include <cmath>

#include "ATen/ATen.h"

#include "common/core/kernels.h"
#include "learner/nn/fused_node.h"

namespace greenroom {
namespace {

constexpr double kNormEpsilon = 1e-6;

}  // namespace

Adam::Adam(const Parameters& parameters, const AdamOptions& options, Collective& collective,
           Form form)
    : parameters_(parameters),
      options_(options),
      collective_(collective),
      form_(form),
      mean_(at::zeros_like(parameters.values())),
      variance_(at::zeros_like(parameters.values())),
      steps_(at::zeros({}, parameters.values().options().dtype(at::kLong))) {}

Tensor Adam::Step(const Tensor& learning_rate) {
  if (collective_.size() > 1) {
    collective_.AllReduce(parameters_.gradients());
    parameters_.gradients().div_(collective_.size());
  }
  return form_ == Form::kFused ? FusedStep(learning_rate) : PlainStep(learning_rate);
}

TensorMap Adam::State() const {
  TensorMap state = {{"steps", steps_}};
  Nest("mean", parameters_.Split(mean_), state);
  Nest("variance", parameters_.Split(variance_), state);
  return state;
}

Tensor Adam::PlainStep(const Tensor& learning_rate) {
  const Tensor& gradients = parameters_.gradients();
  Tensor norm = gradients.norm();
  if (options_.max_gradient_norm > 0) {
    gradients.mul_((options_.max_gradient_norm / (norm + kNormEpsilon)).clamp_max(1));
  }
  const Tensor steps = steps_.add_(1).to(at::kDouble);
  mean_.lerp_(gradients, 1 - options_.beta1);
  variance_.lerp_(gradients.square(), 1 - options_.beta2);
  const Tensor scale = (variance_ / (1 - at::pow(options_.beta2, steps))).sqrt() + options_.epsilon;
  parameters_.values().sub_(learning_rate / (1 - at::pow(options_.beta1, steps)) * mean_ / scale);
  gradients.zero_();
  return norm;
}

Tensor Adam::FusedStep(const Tensor& learning_rate) {
  const auto size = static_cast<size_t>(mean_.numel());
  auto* gradients = parameters_.gradients().data_ptr<float>();
  const double norm = std::sqrt(kernels::SumOfSquares({gradients, size}));
  const double limit = options_.max_gradient_norm;
  const auto steps = static_cast<double>(++*steps_.data_ptr<int64_t>());
  const kernels::AdamStep step = {
      .gradient_scale =
          static_cast<float>(limit > 0 ? std::min(limit / (norm + kNormEpsilon), 1.0) : 1),
      .mean_rate = static_cast<float>(1 - options_.beta1),
      .variance_rate = static_cast<float>(1 - options_.beta2),
      .step_size =
          static_cast<float>(Floats(learning_rate)[0] / (1 - std::pow(options_.beta1, steps))),
      .variance_scale = static_cast<float>(1 / (1 - std::pow(options_.beta2, steps))),
      .epsilon = static_cast<float>(options_.epsilon)};
  kernels::Adam(step, {parameters_.values().data_ptr<float>(), size}, gradients,
                mean_.data_ptr<float>(), variance_.data_ptr<float>());
  Tensor result = NewFloats({});
  *result.data_ptr<float>() = static_cast<float>(norm);
  return result;
}

}  // namespace greenroom
