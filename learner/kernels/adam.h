// Clipping, Adam and a target network's move, in two kernels. An index is a weight.
#pragma once

#include "learner/kernels/shared.h"

namespace greenroom::kernels {

// What the first kernel leaves for the second.
enum AdamFactor : uint8_t { kGradientScale, kStepSize, kVarianceScale, kAdamFactors };

// Measures the gradient, counts the step, and works out the factors.
struct AdamPlan {
  static constexpr int kSums = 1;
  static constexpr double kNormEpsilon = 1e-6;

  GR_SHARED Sums<kSums> operator()(int64_t i) const { return {{gradients[i] * gradients[i]}}; }

  GR_SHARED void Finish(const double* totals) const {
    const double length = share * sqrt(totals[0]);
    const double clipping = max_norm > 0 ? fmin(max_norm / (length + kNormEpsilon), 1.0) : 1;
    const auto count = static_cast<double>(++*steps);
    *norm = static_cast<float>(length);
    factors[kGradientScale] = static_cast<float>(share * clipping);
    factors[kStepSize] = static_cast<float>(*learning_rate / (1 - pow(beta1, count)));
    factors[kVarianceScale] = static_cast<float>(1 / (1 - pow(beta2, count)));
  }

  const float* gradients;
  double share;  // Turns the learners' sum into their mean.
  double max_norm;
  double beta1;
  double beta2;
  const float* learning_rate;
  int64_t* steps;
  float* norm;
  float* factors;
};

// Takes the step, zeroes the gradient, and with kMovesTarget moves the target after the weight.
template <bool kMovesTarget>
struct AdamApply {
  GR_SHARED void operator()(int64_t i) const {
    const float gradient = gradients[i] * factors[kGradientScale];
    const float m = mean[i] + mean_rate * (gradient - mean[i]);
    const float v = variance[i] + variance_rate * (gradient * gradient - variance[i]);
    const float weight =
        weights[i] - factors[kStepSize] * m / (sqrtf(v * factors[kVarianceScale]) + epsilon);
    mean[i] = m;
    variance[i] = v;
    weights[i] = weight;
    gradients[i] = 0;
    if constexpr (kMovesTarget) target[i] = weight + (1 - target_rate) * (target[i] - weight);
  }

  const float* factors;
  float mean_rate;      // 1 - beta1
  float variance_rate;  // 1 - beta2
  float epsilon;
  float* weights;
  float* gradients;
  float* mean;
  float* variance;
  float* target;
  float target_rate;
};

}  // namespace greenroom::kernels
