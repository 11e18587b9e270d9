#include "learner/nn/adam.h"

#include "ATen/ATen.h"

#include "learner/nn/fused/node.h"
#include "learner/nn/fused/threads.h"

namespace greenroom {

Adam::Adam(const Parameters& parameters, const AdamOptions& options, Collective& collective,
           Form form)
    : parameters_(parameters),
      options_(options),
      collective_(collective),
      form_(form),
      mean_(at::zeros_like(parameters.values())),
      variance_(at::zeros_like(parameters.values())),
      steps_(at::zeros({}, parameters.values().options().dtype(at::kLong))) {}

Tensor Adam::Step(const Tensor& learning_rate, Form form, const Target& target) {
  collective_.AllReduce(parameters_.gradients());
  return form == Form::kFused ? FusedStep(learning_rate, target) : PlainStep(learning_rate, target);
}

TensorMap Adam::State() const {
  TensorMap state = {{"steps", steps_}};
  Nest("mean", parameters_.Split(mean_), state);
  Nest("variance", parameters_.Split(variance_), state);
  return state;
}

Tensor Adam::PlainStep(const Tensor& learning_rate, const Target& target) {
  const Tensor& gradients = parameters_.gradients().div_(collective_.size());
  Tensor norm = gradients.norm();
  if (options_.max_gradient_norm > 0) {
    gradients.mul_(
        (options_.max_gradient_norm / (norm + kernels::AdamPlan::kNormEpsilon)).clamp_max(1));
  }
  const Tensor steps = steps_.add_(1).to(at::kDouble);
  mean_.lerp_(gradients, 1 - options_.beta1);
  variance_.lerp_(gradients.square(), 1 - options_.beta2);
  const Tensor scale = (variance_ / (1 - at::pow(options_.beta2, steps))).sqrt() + options_.epsilon;
  parameters_.values().sub_(learning_rate / (1 - at::pow(options_.beta1, steps)) * mean_ / scale);
  gradients.zero_();
  if (target.values.defined()) target.values.lerp_(parameters_.values(), target.rate);
  return norm;
}

Tensor Adam::FusedStep(const Tensor& learning_rate, const Target& target) {
  const at::Device device = mean_.device();
  const Tensor factors = NewFloats({kernels::kAdamFactors}, device);
  Tensor norm = NewFloats({}, device);
  KernelInputs in;
  Launch(kernels::AdamPlan{in(parameters_.gradients()), 1 / static_cast<double>(collective_.size()),
                           options_.max_gradient_norm, options_.beta1, options_.beta2,
                           in(learning_rate), steps_.data_ptr<int64_t>(), Out(norm), Out(factors)},
         mean_.numel(), device);
  const auto apply = [&]<bool kMovesTarget>(std::bool_constant<kMovesTarget>,
                                            const WorkPart& part) {
    const auto own = [&](const Tensor& buffer) { return Out(buffer) + part.begin; };
    Launch(
        kernels::AdamApply<kMovesTarget>{
            Out(factors), static_cast<float>(1 - options_.beta1),
            static_cast<float>(1 - options_.beta2), static_cast<float>(options_.epsilon),
            own(parameters_.values()), own(parameters_.gradients()), own(mean_), own(variance_),
            kMovesTarget ? own(target.values) : nullptr, static_cast<float>(target.rate)},
        part.end - part.begin, device);
  };
  const auto step = [&](const WorkPart& part) {
    target.values.defined() ? apply(std::true_type(), part) : apply(std::false_type(), part);
  };
  constexpr int64_t kCostOfAWeight = 32;
  const int64_t parts = device.is_cpu() ? PartsFor(mean_.numel(), kCostOfAWeight) : 1;
  parts == 1 ? step({.end = mean_.numel()}) : RunParts(parts, mean_.numel(), step);
  return norm;
}

}  // namespace greenroom
