#include "learner/algorithms/pipeline.h"

#include <cmath>

#include "ATen/ATen.h"

namespace greenroom {

void Pipeline::Begin(std::span<const Columns> parts, int64_t env_steps) {
  const Update::Result result = update_.Learn(accelerator_.Upload(parts), env_steps);
  const Tensors packed = workshop_.steps.Run("results", &Pipeline::Pack, this, result.priorities);
  pending_.push_back({result.updates, accelerator_.Download(packed)});
}

// Copies, which the next update leaves alone: the weights and then the priorities; the metrics; and
// a sum that is finite only if all of the state is.
Tensors Pipeline::Pack(const Tensor& priorities) const {
  const at::NoGradGuard no_gradients;
  Tensors numbers;
  for (const auto& [name, weight] : policy_weights_) numbers.push_back(weight.flatten());
  if (priorities.defined()) numbers.push_back(priorities);
  Tensors sums;
  for (const Tensor& buffer : buffers_) {
    if (buffer.is_floating_point() && buffer.device() == workshop_.device)
      sums.push_back(buffer.sum(at::kDouble));
  }
  return {at::cat(numbers), workshop_.metrics.Drain(), at::stack(sums).sum()};
}

Collected Pipeline::Collect() {
  TORCH_CHECK(!pending_.empty(), "there is no batch to collect");
  const Pending oldest = std::move(pending_.front());
  pending_.pop_front();
  const Tensors results = oldest.results();
  workshop_.collective.CheckHealth();
  workshop_.metrics.Receive(results[1]);

  Collected outcome = {.learned = {oldest.updates},
                       .sound = std::isfinite(results[2].item<double>())};
  const float* next = results[0].data_ptr<float>();
  const float* end = next + results[0].numel();
  for (const auto& [name, weight] : policy_weights_) {
    outcome.weights[name] =
        *Column::FromBytes({DType::kFloat32, weight.sizes().vec()},
                           {reinterpret_cast<const char*>(next), weight.nbytes()});
    next += weight.numel();
  }
  outcome.learned.priorities.assign(next, end);
  return outcome;
}

}  // namespace greenroom
