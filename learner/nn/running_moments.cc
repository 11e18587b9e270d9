#include "learner/nn/running_moments.h"

#include "ATen/ATen.h"

namespace greenroom {

RunningMoments::RunningMoments(int64_t size, at::Device device)
    : count_(at::zeros({1}, at::device(device).dtype(at::kDouble))),
      mean_(at::zeros({size}, count_.options())),
      variance_(at::ones_like(mean_)) {}

// Sums are taken about the old mean, which all learners share, so they can simply be added.
void RunningMoments::Update(const Tensor& rows, const Tensor& valid, Collective& collective) {
  const Tensor weights = valid.to(at::kDouble);
  const Tensor offsets = rows.to(at::kDouble) - mean_;
  const Tensor sums =
      at::cat({weights.sum(0, true), weights.matmul(offsets), weights.matmul(offsets.square())});
  collective.AllReduce(sums);
  const Tensors parts = sums.split_with_sizes({1, mean_.size(0), mean_.size(0)});
  const Tensor total = count_ + parts[0];
  const Tensor shift = parts[1] / total.clamp_min(1);
  const Tensor variance = (variance_ * count_ + parts[2]) / total - shift.square();
  variance_.copy_(at::where(total > 0, variance.clamp_min(0), variance_));
  mean_.add_(shift);
  count_.copy_(total);
}

}  // namespace greenroom
