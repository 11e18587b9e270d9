#include "learner/losses/critics.h"

#include "ATen/ATen.h"

#include "learner/nn/fused/node.h"

namespace greenroom {

TwinResult TwinLoss(const Tensors& values, const NStepReturns& returns, const Tensor& next_values,
                    const Tensor& weights, Form form) {
  CheckSameShape("TwinLoss", 1, {returns.rewards, returns.discounts, next_values, weights});
  const int64_t rows = weights.size(0);
  TORCH_CHECK(values.size() == 2 && values[0].numel() == rows, "TwinLoss takes two values a row");
  CheckSameShape("TwinLoss", 2, {values[0], values[1]});
  if (form == Form::kPlain) {
    const Tensor targets = at::addcmul(returns.rewards, returns.discounts, next_values.detach());
    const Tensor errors = at::cat(values, 1).t() - targets;
    return {(weights * errors.square()).mean(), errors.detach()[0], values[0].detach().mean()};
  }
  const at::Device device = weights.device();
  const Tensor slopes = NewFloats({2, rows}, device);
  TwinResult result = {NewFloats({}, device), NewFloats({rows}, device), NewFloats({}, device)};
  KernelInputs in;
  Launch(kernels::TwinLoss{rows, in(values[0]), in(values[1]), in(returns.rewards),
                           in(returns.discounts), in(next_values), in(weights), Out(slopes),
                           Out(result.errors), Out(result.loss), Out(result.mean_value)},
         rows, device);
  AttachBackward("FusedTwinLoss", values, {result.loss}, ScaleSlopes(values, slopes));
  return result;
}

Tensor SoftValues(const Tensors& values, const Tensor& log_probs, const Tensor& temperature,
                  Form form) {
  const int64_t rows = log_probs.numel();
  TORCH_CHECK(values.size() == 2 && values[0].numel() == rows, "SoftValues takes two values a row");
  CheckSameShape("SoftValues", 2, {values[0], values[1]});
  if (form == Form::kPlain)
    return at::minimum(values[0], values[1]).squeeze(1) - temperature.detach() * log_probs;
  const at::Device device = log_probs.device();
  const Floats first(values[0]);
  const Floats second(values[1]);
  const Floats weight(temperature);
  Tensor soft = NewFloats({rows}, device);
  Launch(kernels::SoftValues{first.data(), second.data(), Floats(log_probs).data(), weight.data(),
                             Out(soft)},
         rows, device);
  AttachBackward("FusedSoftValues", {values[0], values[1], log_probs}, {soft},
                 [=](const Tensors& gradients) {
                   Tensors by = {NewFloats({rows, 1}, device), NewFloats({rows, 1}, device),
                                 NewFloats({rows}, device)};
                   Launch(kernels::SoftValuesBackward{first.data(), second.data(), weight.data(),
                                                      Floats(gradients[0]).data(), Out(by[0]),
                                                      Out(by[1]), Out(by[2])},
                          rows, device);
                   return by;
                 });
  return soft;
}

Tensor NegativeMean(const Tensor& values, Form form) {
  if (form == Form::kPlain) return -values.mean();
  const Tensor slopes = NewFloats({values.numel()}, values.device());
  Tensor mean = NewFloats({}, values.device());
  Launch(kernels::Mean{values.numel(), -1, Floats(values).data(), Out(slopes), Out(mean)},
         values.numel(), values.device());
  AttachBackward("FusedNegativeMean", {values}, {mean}, ScaleSlopes({values}, slopes));
  return mean;
}

}  // namespace greenroom
