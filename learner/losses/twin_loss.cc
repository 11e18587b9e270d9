#include "learner/losses/twin_loss.h"

#include "ATen/ATen.h"

#include "learner/nn/fused_node.h"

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

}  // namespace greenroom
