#include "learner/losses/distributional.h"

#include "ATen/ATen.h"

#include "learner/nn/fused/node.h"

namespace greenroom {
namespace {

Tensor PlainProject(const Tensor& atoms, const Tensor& probs, const Tensor& support) {
  const Tensor inside = atoms.clamp(support[0], support[-1]).contiguous();
  const Tensor above = at::searchsorted(support, inside).clamp_(1, support.size(0) - 1);
  const Tensor below = above - 1;
  const Tensor upper_share =
      (inside - support.take(below)) / (support.take(above) - support.take(below));
  return probs.new_zeros({probs.size(0), support.size(0)})
      .scatter_add_(1, below, probs * (1 - upper_share))
      .scatter_add_(1, above, probs * upper_share);
}

Tensor FusedProject(const Tensor& atoms, const Tensor& probs, const Tensor& support) {
  Tensor masses = NewFloats({atoms.size(0), support.size(0)}, atoms.device());
  KernelInputs in;
  Launch(kernels::Project{atoms.size(1), support.size(0), in(atoms), in(probs), in(support),
                          Out(masses)},
         atoms.size(0), atoms.device());
  return masses;
}

DistributionalResult FusedLoss(const Tensor& logits, const NStepReturns& returns,
                               const Tensor& next_probs, const Tensor& support,
                               const Tensor& weights) {
  const int64_t rows = logits.size(0);
  const at::Device device = logits.device();
  const Tensor slopes = NewFloats(logits.sizes(), device);
  DistributionalResult result = {NewFloats({rows}, device), NewFloats({}, device),
                                 NewFloats({}, device)};
  KernelInputs in;
  Launch(kernels::DistributionalLoss{rows, support.size(0), in(logits), in(next_probs),
                                     in(returns.rewards), in(returns.discounts), in(weights),
                                     in(support), Out(slopes), Out(result.cross_entropy),
                                     Out(result.loss), Out(result.clamped_mass)},
         rows, device);
  AttachBackward("FusedDistributionalLoss", {logits}, {result.loss}, ScaleSlopes({logits}, slopes));
  return result;
}

}  // namespace

Tensor Project(const Tensor& atoms, const Tensor& probs, const Tensor& support, Form form) {
  CheckSameShape("Project", 2, {atoms, probs});
  TORCH_CHECK(support.dim() == 1 && support.size(0) >= 2, "Project got the support ",
              support.sizes());
  const at::NoGradGuard no_gradients;
  return (form == Form::kFused ? FusedProject : PlainProject)(atoms, probs, support);
}

DistributionalResult DistributionalLoss(const Tensor& logits, const NStepReturns& returns,
                                        const Tensor& next_probs, const Tensor& support,
                                        const Tensor& weights, Form form) {
  CheckSameShape("DistributionalLoss", 2, {logits, next_probs});
  CheckSameShape("DistributionalLoss", 1, {returns.rewards, returns.discounts, weights});
  TORCH_CHECK(support.dim() == 1 && support.size(0) >= 2 && support.size(0) == logits.size(1) &&
                  weights.size(0) == logits.size(0),
              "DistributionalLoss got logits ", logits.sizes(), ", weights ", weights.sizes(),
              " and the support ", support.sizes());
  if (form == Form::kFused) return FusedLoss(logits, returns, next_probs, support, weights);
  const Tensor atoms =
      at::addcmul(returns.rewards.unsqueeze(1), returns.discounts.unsqueeze(1), support);
  const Tensor cross_entropy =
      -(Project(atoms, next_probs, support, form) * logits.log_softmax(1)).sum(1);
  const Tensor outside = (atoms - atoms.clamp(support[0], support[-1])).sign_().abs_();
  return {cross_entropy.detach(), (weights * cross_entropy).mean(),
          (outside * next_probs.detach()).sum() / logits.size(0)};
}

}  // namespace greenroom
