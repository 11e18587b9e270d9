#include "learner/nn/tally.h"

#include "ATen/ATen.h"

#include "learner/nn/fused/node.h"

namespace greenroom {
namespace {

constexpr int64_t kMostMetrics = 256;

}  // namespace

Tally::Tally(at::Device device)
    : sums_(at::zeros({2 * kMostMetrics}, at::device(device).dtype(at::kDouble))),
      received_(at::zeros({2 * kMostMetrics}, at::kDouble)) {}

void Tally::Add(std::span<const char* const> names, const Tensor& values) {
  if (!places_.contains(std::string_view(names.front()))) {
    for (const char* name : names) places_.emplace(name, std::ssize(places_));
  }
  const int64_t first = places_.find(std::string_view(names.front()))->second;
  TORCH_CHECK(values.numel() == std::ssize(names) && values.device() == sums_.device(),
              "the metric ", names.front(), " got ", values.sizes(), " on ", values.device());
  TORCH_CHECK(first + values.numel() <= kMostMetrics, "there are over ", kMostMetrics, " metrics");
  const Floats numbers(values.scalar_type() == at::kFloat ? values
                                                          : values.detach().to(at::kFloat));
  double* totals = sums_.data_ptr<double>() + first;
  Launch(kernels::Count{numbers.data(), totals, totals + kMostMetrics}, values.numel(),
         sums_.device());
}

Tensor Tally::Drain() {
  Tensor drained = sums_.clone();
  sums_.zero_();
  return drained;
}

std::map<std::string, double> Tally::Take() {
  const double* totals = received_.data_ptr<double>();
  std::map<std::string, double> means;
  for (const auto& [name, place] : places_) {
    if (const double count = totals[kMostMetrics + place]; count > 0)
      means[name] = totals[place] / count;
  }
  received_.zero_();
  return means;
}

}  // namespace greenroom
