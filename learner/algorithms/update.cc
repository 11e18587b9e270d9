#include "learner/algorithms/update.h"

#include "ATen/ATen.h"

#include "learner/nn/fused/node.h"

namespace greenroom {

Steps StepsOf(const TensorMap& batch) {
  return {batch.at(kReward), batch.at(kTerminated).to(at::kFloat),
          batch.at(kTruncated).to(at::kFloat), batch.at(kValid).to(at::kFloat)};
}

// All learners draw all the rows, so that their generators stay alike.
Tensor Workshop::Noise(at::IntArrayRef shape) {
  return steps.FromHost([this, own = shape.vec()] {
    Tensor noise = at::empty(own, at::kFloat);
    for (int64_t rank = 0; rank < collective.size(); ++rank) {
      for (float& number : std::span(Out(noise), noise.numel())) {
        const auto drawn = static_cast<float>(random.Normal());
        if (rank == collective.rank()) number = drawn;
      }
    }
    return noise;
  });
}

Tensor Workshop::Scalar(double value) const {
  return at::full({}, value, at::device(device).dtype(at::kFloat));
}

}  // namespace greenroom
