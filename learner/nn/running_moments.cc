#include "learner/nn/running_moments.h"

#include "ATen/ATen.h"

#include "learner/nn/fused/node.h"

namespace greenroom {

RunningMoments::RunningMoments(int64_t size, at::Device device)
    : count_(at::zeros({1}, at::device(device).dtype(at::kDouble))),
      mean_(at::zeros({size}, count_.options())),
      variance_(at::ones_like(mean_)) {}

// Sums are taken about the old mean, which all learners share, so they can simply be added.
void RunningMoments::Update(const Tensor& rows, const Tensor& valid, Collective& collective) {
  const int64_t count = valid.numel();
  const int64_t size = mean_.size(0);
  TORCH_CHECK(rows.sizes() == at::IntArrayRef({count, size}), "RunningMoments got ", rows.sizes(),
              " for ", count, " rows of ", size);
  const int64_t blocks = (count + kernels::Moments::kBlockRows - 1) / kernels::Moments::kBlockRows;
  const Tensor of_blocks = at::empty({blocks, 3, size}, mean_.options());
  KernelInputs in;
  Launch(kernels::Moments{count, size, in(rows.to(at::kFloat)), in(valid.to(at::kFloat)),
                          mean_.data_ptr<double>(), of_blocks.data_ptr<double>()},
         blocks * size, mean_.device());
  const Tensor sums = of_blocks.sum(0);
  collective.AllReduce(sums);
  const Tensors parts = sums.unbind();
  const Tensor total = count_ + parts[0][0];
  const Tensor shift = parts[1] / total.clamp_min(1);
  const Tensor variance = (variance_ * count_ + parts[2]) / total - shift.square();
  variance_.copy_(at::where(total > 0, variance.clamp_min(0), variance_));
  mean_.add_(shift);
  count_.copy_(total);
}

}  // namespace greenroom
