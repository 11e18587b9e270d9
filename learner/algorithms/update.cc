#include "learner/algorithms/update.h"

#include "ATen/ATen.h"

namespace greenroom {

void Tally::Add(std::span<const char* const> names, const Tensor& values) {
  const at::NoGradGuard no_gradients;
  auto found = sums_.find(std::string_view(names.front()));
  if (found == sums_.end()) {
    found = sums_.emplace(names.front(), Sum{{names.begin(), names.end()}, at::zeros_like(values)})
                .first;
  }
  found->second.total.add_(values);
  ++found->second.count;
}

std::map<std::string, double> Tally::Take() {
  std::map<std::string, double> means;
  for (auto& [first_name, sum] : sums_) {
    if (sum.count == 0) continue;
    const Tensor values =
        sum.total.to(at::kCPU, at::kDouble).flatten() / std::exchange(sum.count, 0);
    for (int64_t i = 0; i < std::ssize(sum.names); ++i)
      means[sum.names[i]] = values[i].item<double>();
    sum.total.zero_();
  }
  return means;
}

Steps StepsOf(const TensorMap& batch) {
  return {batch.at(kReward), batch.at(kTerminated).to(at::kFloat),
          batch.at(kTruncated).to(at::kFloat), batch.at(kValid).to(at::kFloat)};
}

Tensor Workshop::Noise(at::IntArrayRef shape) {
  const Tensor noise = at::empty(shape, at::kFloat);
  std::generate_n(noise.data_ptr<float>(), noise.numel(), [&] { return random.Normal(); });
  return noise.to(device);
}

Tensor Workshop::Scalar(double value) const {
  return at::full({}, value, at::device(device).dtype(at::kFloat));
}

}  // namespace greenroom
