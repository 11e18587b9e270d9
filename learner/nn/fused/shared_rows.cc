#include "learner/nn/fused/shared_rows.h"

#include "ATen/ATen.h"

#include "learner/nn/fused/node.h"
#include "learner/nn/fused/threads.h"
#include "learner/nn/nested.h"

namespace greenroom {
namespace {

// One thread's graph. Its weights share their values with all others', and not their gradients.
struct Share {
  Tensors weights;
  Tensor result;
};

Tensors Gradients(const std::vector<Share>& shares, const Tensor& incoming) {
  RunParts(std::ssize(shares), incoming.size(0), [&](const WorkPart& part) {
    const Tensor& result = shares[part.number].result;
    if (result.requires_grad()) result.backward(incoming.slice(0, part.begin, part.end));
  });
  Tensors sums(shares.front().weights.size());
  for (const Share& share : shares) {
    for (size_t i = 0; i < sums.size(); ++i) {
      const Tensor& own = share.weights[i].grad();
      if (own.defined()) sums[i] = sums[i].defined() ? sums[i].add_(own) : own;
    }
  }
  return sums;
}

}  // namespace

Tensor ShareRowsAmongThreads(const WeightedFunction& function, const Tensors& inputs,
                             const Tensors& weights, int64_t cost) {
  const int64_t rows = inputs.front().size(0);
  const int64_t parts = PartsFor(rows, cost);
  if (parts == 1) return function(inputs, weights);
  const bool learns = at::GradMode::is_enabled();
  std::vector<Share> shares(parts);
  RunParts(parts, rows, [&](const WorkPart& part) {
    const at::AutoGradMode mode(learns);
    Share& share = shares[part.number];
    for (const Tensor& weight : weights)
      share.weights.push_back(weight.detach().set_requires_grad(weight.requires_grad()));
    share.result = function(Narrow(inputs, part.begin, part.end - part.begin), share.weights);
  });
  Tensors results;
  for (const Share& share : shares) results.push_back(share.result.detach());
  Tensor whole = at::cat(results);
  AttachBackward("SharedRows", weights, {whole},
                 [all = std::move(shares)](const Tensors& dy) { return Gradients(all, dy[0]); });
  return whole;
}

}  // namespace greenroom
