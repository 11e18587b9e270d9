// Every kernel, and the two places where one can run. See shared.h for what a kernel is.
#pragma once

#include <variant>

#include "learner/kernels/adam.h"
#include "learner/kernels/critics.h"
#include "learner/kernels/distributions.h"
#include "learner/kernels/lstm.h"
#include "learner/kernels/ppo.h"
#include "learner/kernels/returns.h"
#include "learner/kernels/rows.h"

namespace greenroom::kernels {

// The backward pass of a loss that has stored its derivatives.
struct Scale {
  GR_SHARED void operator()(int64_t i) const {
    result[i] = *gradient * (share != nullptr ? *share : 1) * slopes[i];
  }

  const float* slopes;
  const float* gradient;
  const float* share;
  float* result;
};

// Adds numbers to their running sums, and counts them.
struct Count {
  GR_SHARED void operator()(int64_t i) const {
    sums[i] += values[i];
    counts[i] += 1;
  }

  const float* values;
  double* sums;
  double* counts;
};

using Any =
    std::variant<AdamApply<false>, AdamApply<true>, AdamPlan, Categorical, ChainRule, Count,
                 DistributionalLoss, Gae, Gaussian, LstmCell, LstmCellBackward, Mean, Moments,
                 Normalize, NStep, PpoLoss, Project, Scale, SoftValues, SoftValuesBackward,
                 Squashed, SquashedBackward, TakeRows, TracedSum, TwinLoss, VTrace>;

template <typename Kernel>
concept Summing = requires { Kernel::kSums; };

// Runs the indices from 0 up to `count`, with the machine's widest vectors.
void RunOnHost(const Any& kernel, int64_t count);

// Queues the same on a cudaStream_t, and returns CUDA's error, or null. Sums are added in a fixed
// order, by way of `scratch`, which is on the GPU.
inline constexpr int64_t kScratchDoubles = 2048;
const char* RunOnGpu(const Any& kernel, int64_t count, void* stream, double* scratch);

}  // namespace greenroom::kernels
