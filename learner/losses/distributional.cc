#include "learner/losses/distributional.h"

#include "ATen/ATen.h"

#include "learner/nn/fused_node.h"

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

Tensor FusedProject(const Tensor& atoms_tensor, const Tensor& probs_tensor,
                    const Tensor& support_tensor) {
  const int64_t sources = atoms_tensor.size(1);
  const int64_t size = support_tensor.size(0);
  const Floats atoms(atoms_tensor);
  const Floats probs(probs_tensor);
  const Floats support(support_tensor);
  Tensor result = NewFloats({atoms_tensor.size(0), size});
  auto* masses = result.data_ptr<float>();
  std::fill_n(masses, result.numel(), 0);
  for (int64_t start = 0; start < atoms_tensor.numel(); start += sources, masses += size) {
    int64_t above = 1;  // Atoms mostly rise, so the next one's neighbour is a step or two away.
    for (int64_t i = start; i < start + sources; ++i) {
      const float atom = std::clamp(atoms[i], support[0], support[size - 1]);
      while (support[above] < atom) ++above;
      while (support[above - 1] > atom) --above;
      const float upper_share = (atom - support[above - 1]) / (support[above] - support[above - 1]);
      masses[above - 1] += probs[i] * (1 - upper_share);
      masses[above] += probs[i] * upper_share;
    }
  }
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
  const Tensor atoms =
      at::addcmul(returns.rewards.unsqueeze(1), returns.discounts.unsqueeze(1), support);
  const Tensor cross_entropy =
      -(Project(atoms, next_probs, support, form) * logits.log_softmax(1)).sum(1);
  const Tensor outside = (atoms - atoms.clamp(support[0], support[-1])).sign_().abs_();
  return {cross_entropy.detach(), (weights * cross_entropy).mean(),
          (outside * next_probs.detach()).sum() / logits.size(0)};
}

}  // namespace greenroom
