// The kernel of learner/losses/ppo_loss.h. An index is a row.
#pragma once

#include "learner/kernels/shared.h"

namespace greenroom::kernels {

struct PpoLoss {
  // In the order of PpoResult::kNames, and then the count of valid rows.
  enum Sum : uint8_t { kKl, kPolicy, kValue, kEntropy, kApproxKl, kClipped, kRows };
  static constexpr int kSums = kRows + 1;

  GR_SHARED Sums<kSums> operator()(int64_t i) const {
    const float counts = valid[i];
    const float log_ratio = counts * (log_probs[i] - old_log_probs[i]);
    const float ratio = Exp(log_ratio);
    const float clipped_ratio = Clamp(ratio, 1 - *clip, 1 + *clip);
    const float free_gain = ratio * advantages[i];
    const float gain = Min(free_gain, clipped_ratio * advantages[i]);

    const float free_error = values[i] - returns[i];
    const float move = values[i] - old_values[i];
    const float held_error = free_error + (Clamp(move, -value_clip, value_clip) - move);
    const bool held = fabsf(held_error) > fabsf(free_error);
    const float error = held ? held_error : free_error;

    // The derivatives of the loss's sum, by each of the four inputs.
    slopes[i] = counts * policy_weight * (gain < free_gain ? 0 : -free_gain);
    slopes[rows + i] = -counts * *entropy_weight;
    slopes[2 * rows + i] = counts * *kl_weight;
    slopes[3 * rows + i] = counts * value_weight * (held ? 0 : 2 * error);
    return {{counts * kls[i], -counts * gain, counts * error * error, counts * entropies[i],
             0.5F * log_ratio * log_ratio, ratio != clipped_ratio ? counts : 0, counts}};
  }

  GR_SHARED void Finish(const double* totals) const {
    *share = 1 / (count != nullptr ? *count : Max(static_cast<float>(totals[kRows]), 1));
    for (int i = 0; i < kRows; ++i) means[i] = static_cast<float>(totals[i]) * *share;
    *loss = policy_weight * means[kPolicy] + *kl_weight * means[kKl] +
            value_weight * means[kValue] - *entropy_weight * means[kEntropy];
  }

  int64_t rows;
  const float* valid;
  const float* old_log_probs;
  const float* old_values;
  const float* advantages;
  const float* returns;
  const float* log_probs;
  const float* entropies;
  const float* kls;
  const float* values;
  const float* count;  // What to divide by, if not the valid rows.
  const float* clip;
  const float* entropy_weight;
  const float* kl_weight;
  float value_clip;  // Infinite for none.
  float policy_weight;
  float value_weight;
  float* slopes;  // [4, rows]
  float* share;   // The loss is its sum times this.
  float* means;
  float* loss;
};

}  // namespace greenroom::kernels
