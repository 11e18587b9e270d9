// The kernels of the critics' losses. An index is a row.
#pragma once

#include "learner/kernels/shared.h"

namespace greenroom::kernels {

// Spreads masses over one row's `size` rising points.
class Projector {
 public:
  GR_SHARED Projector(const float* support, int64_t size, float* masses)
      : support_(support), size_(size), masses_(masses) {
    for (int64_t i = 0; i < size; ++i) masses[i] = 0;
  }

  // Returns whether `atom` lay outside the support.
  GR_SHARED bool Add(float atom, float mass) {
    const float inside = Clamp(atom, support_[0], support_[size_ - 1]);
    while (support_[above_] < inside) ++above_;
    while (support_[above_ - 1] > inside) --above_;
    const float below = support_[above_ - 1];
    const float upper_share = (inside - below) / (support_[above_] - below);
    masses_[above_ - 1] += mass * (1 - upper_share);
    masses_[above_] += mass * upper_share;
    return inside != atom;
  }

 private:
  const float* support_;
  int64_t size_;
  float* masses_;
  int64_t above_ = 1;  // Atoms mostly rise, so the next one's neighbour is a step or two away.
};

struct Project {
  GR_SHARED void operator()(int64_t row) const {
    Projector projector(support, size, masses + row * size);
    for (int64_t i = row * sources; i < (row + 1) * sources; ++i) projector.Add(atoms[i], probs[i]);
  }

  int64_t sources;
  int64_t size;
  const float* atoms;  // [rows, sources]
  const float* probs;
  const float* support;
  float* masses;  // [rows, size]
};

// The projection of the next state's distribution, and the cross-entropy to it.
struct DistributionalLoss {
  static constexpr int kSums = 2;

  GR_SHARED Sums<kSums> operator()(int64_t row) const {
    const int64_t start = row * size;
    float* target = slopes + start;
    Projector projector(support, size, target);
    float mass = 0;
    float outside = 0;
    for (int64_t i = 0; i < size; ++i) {
      const float p = next_probs[start + i];
      mass += p;
      if (projector.Add(rewards[row] + discounts[row] * support[i], p)) outside += p;
    }
    const float shift = LogSumExp(logits + start, size);
    float entropy = 0;
    for (int64_t i = 0; i < size; ++i) entropy -= target[i] * (logits[start + i] - shift);
    const float weight = weights[row] / static_cast<float>(rows);
    for (int64_t i = 0; i < size; ++i)
      slopes[start + i] = weight * (mass * Exp(logits[start + i] - shift) - target[i]);
    cross_entropy[row] = entropy;
    return {{weight * entropy, outside}};
  }

  GR_SHARED void Finish(const double* totals) const {
    *loss = static_cast<float>(totals[0]);
    *clamped_mass = static_cast<float>(totals[1] / static_cast<double>(rows));
  }

  int64_t rows;
  int64_t size;
  const float* logits;  // [rows, size]
  const float* next_probs;
  const float* rewards;
  const float* discounts;
  const float* weights;
  const float* support;
  float* slopes;  // The loss's, by the logits.
  float* cross_entropy;
  float* loss;
  float* clamped_mass;
};

struct TwinLoss {
  static constexpr int kSums = 2;

  GR_SHARED Sums<kSums> operator()(int64_t i) const {
    const float target = rewards[i] + discounts[i] * next_values[i];
    const float weight = weights[i] / static_cast<float>(rows);
    const float error = errors[i] = first[i] - target;
    const float other_error = second[i] - target;
    slopes[i] = weight * error;
    slopes[rows + i] = weight * other_error;
    return {{0.5F * weight * (error * error + other_error * other_error), first[i]}};
  }

  GR_SHARED void Finish(const double* totals) const {
    *loss = static_cast<float>(totals[0]);
    *mean_value = static_cast<float>(totals[1] / static_cast<double>(rows));
  }

  int64_t rows;
  const float* first;
  const float* second;
  const float* rewards;
  const float* discounts;
  const float* next_values;
  const float* weights;
  float* slopes;  // [2, rows]
  float* errors;
  float* loss;
  float* mean_value;
};

struct SoftValues {
  GR_SHARED void operator()(int64_t i) const {
    // The last term keeps a NaN in the second.
    values[i] = Min(first[i], second[i]) - *temperature * log_probs[i] + 0 * second[i];
  }

  const float* first;
  const float* second;
  const float* log_probs;
  const float* temperature;
  float* values;
};

struct SoftValuesBackward {
  GR_SHARED void operator()(int64_t i) const {
    const float firsts_share = first[i] < second[i] ? 1 : first[i] == second[i] ? 0.5F : 0;
    by_first[i] = firsts_share * gradients[i];
    by_second[i] = (1 - firsts_share) * gradients[i];
    by_log_probs[i] = -*temperature * gradients[i];
  }

  const float* first;
  const float* second;
  const float* temperature;
  const float* gradients;
  float* by_first;
  float* by_second;
  float* by_log_probs;
};

// factor · (the mean of the values)
struct Mean {
  static constexpr int kSums = 1;

  GR_SHARED Sums<kSums> operator()(int64_t i) const {
    slopes[i] = factor / static_cast<float>(size);
    return {{values[i]}};
  }
  GR_SHARED void Finish(const double* totals) const {
    *mean = static_cast<float>(factor * totals[0] / static_cast<double>(size));
  }

  int64_t size;
  float factor;
  const float* values;
  float* slopes;
  float* mean;
};

}  // namespace greenroom::kernels
