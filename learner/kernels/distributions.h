// The kernels of learner/losses/distribution.h. Parameters are [rows, width], and an index is a
// row.
#pragma once

#include "learner/kernels/shared.h"

namespace greenroom::kernels {

inline constexpr float kHalfLogTwoPi = 0.9189385332F;

// One array for each of a distribution's three results.
template <typename T>
struct PerResult {
  T* log_prob;
  T* entropy;
  T* kl;
};

struct Categorical {
  GR_SHARED void operator()(int64_t row) const {
    const int64_t start = row * width;
    const float shift = LogSumExp(logits + start, width);
    const float old_shift = LogSumExp(old_logits + start, width);
    const int64_t action = actions[row];
    float log_prob = NAN;  // It stays so for an action that there is not.
    float entropy = 0;
    float kl = 0;
    for (int64_t j = 0; j < width; ++j) {
      const float log_p = logits[start + j] - shift;
      const float old_log_p = old_logits[start + j] - old_shift;
      const float p = Exp(log_p);
      const float old_p = Exp(old_log_p);
      log_prob = j == action ? log_p : log_prob;
      entropy -= p * log_p;
      kl += old_p * (old_log_p - log_p);
      slopes.log_prob[start + j] = (j == action ? 1.0F : 0.0F) - p;
      slopes.entropy[start + j] = -p;
      slopes.kl[start + j] = p - old_p;
    }
    for (int64_t j = 0; j < width; ++j)
      slopes.entropy[start + j] *= logits[start + j] - shift + entropy;
    results.log_prob[row] = log_prob;
    results.entropy[row] = entropy;
    results.kl[row] = kl;
  }

  int64_t width;
  const float* logits;
  const float* old_logits;
  const int64_t* actions;
  PerResult<float> results;
  PerResult<float> slopes;  // By the logits.
};

struct Gaussian {
  GR_SHARED void operator()(int64_t row) const {
    float log_prob = 0;
    float entropy = 0;
    float kl = 0;
    for (int64_t j = 0; j < width; ++j) {
      const int64_t i = row * width + j;
      const float precision = Exp(-2 * log_std[i]);
      const float error = actions[i] - mean[i];
      const float drift = mean[i] - old_mean[i];
      const float spread = Exp(2 * (old_log_std[i] - log_std[i])) + drift * drift * precision;
      log_prob -= 0.5F * error * error * precision + log_std[i] + kHalfLogTwoPi;
      entropy += log_std[i] + 0.5F + kHalfLogTwoPi;
      kl += log_std[i] - old_log_std[i] + 0.5F * (spread - 1);
      by_mean.log_prob[i] = error * precision;
      by_mean.entropy[i] = 0;
      by_mean.kl[i] = drift * precision;
      by_log_std.log_prob[i] = error * error * precision - 1;
      by_log_std.entropy[i] = 1;
      by_log_std.kl[i] = 1 - spread;
    }
    results.log_prob[row] = log_prob;
    results.entropy[row] = entropy;
    results.kl[row] = kl;
  }

  int64_t width;
  const float* mean;
  const float* log_std;
  const float* old_mean;
  const float* old_log_std;
  const float* actions;
  PerResult<float> results;
  PerResult<float> by_mean;
  PerResult<float> by_log_std;
};

// The backward pass of those two, for one of their parameters.
struct ChainRule {
  GR_SHARED void operator()(int64_t row) const {
    for (int64_t j = 0; j < width; ++j) {
      const int64_t i = row * width + j;
      result[i] = gradients.log_prob[row] * slopes.log_prob[i] +
                  gradients.entropy[row] * slopes.entropy[i] + gradients.kl[row] * slopes.kl[i];
    }
  }

  int64_t width;
  PerResult<const float> gradients;
  PerResult<float> slopes;
  float* result;
};

struct Squashed {
  GR_SHARED void operator()(int64_t row) const {
    constexpr float kLogFour = 1.38629436F;
    float log_prob = 0;
    for (int64_t j = 0; j < width; ++j) {
      const int64_t i = row * width + j;
      const float kept_log_std = Clamp(log_std[i], least_log_std, most_log_std);
      const float offset = Exp(kept_log_std) * noise[i];
      const float x = mean[i] + offset;
      // With d = e^(-2|x|), tanh|x| is (1 - d) / (1 + d), and 1 - tanh² is 4d / (1 + d)².
      const float d = Exp(-2 * fabsf(x));
      actions[i] = copysignf((1 - d) / (1 + d), x);
      offsets[i] = offset;
      log_prob -= 0.5F * noise[i] * noise[i] + kHalfLogTwoPi + kept_log_std +
                  (kLogFour - 2 * fabsf(x) - 2 * Log(1 + d));
    }
    log_probs[row] = log_prob;
  }

  int64_t width;
  float least_log_std;
  float most_log_std;
  const float* mean;
  const float* log_std;
  const float* noise;
  float* actions;
  float* offsets;  // std · noise
  float* log_probs;
};

struct SquashedBackward {
  GR_SHARED void operator()(int64_t row) const {
    for (int64_t j = 0; j < width; ++j) {
      const int64_t i = row * width + j;
      const float by_x =
          by_actions[i] * (1 - actions[i] * actions[i]) + by_log_probs[row] * 2 * actions[i];
      const bool kept = Clamp(log_std[i], least_log_std, most_log_std) == log_std[i];
      const float by_kept = by_x * offsets[i] - by_log_probs[row];
      by_mean[i] = by_x;
      by_log_std[i] = kept ? by_kept : 0;
    }
  }

  int64_t width;
  float least_log_std;
  float most_log_std;
  const float* log_std;
  const float* actions;
  const float* offsets;
  const float* by_actions;
  const float* by_log_probs;
  float* by_mean;
  float* by_log_std;
};

}  // namespace greenroom::kernels
