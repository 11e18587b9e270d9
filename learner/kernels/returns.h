// The kernels of learner/losses/returns.h. Arrays are [length, columns], and an index is a column.
#pragma once

#include "learner/kernels/shared.h"

namespace greenroom::kernels {

struct Trajectories {
  // r + γ·V' - V, or 0 in a row that is not valid.
  GR_SHARED float Error(int64_t cell, float value, float next_value) const {
    return valid[cell] * (rewards[cell] + gamma * (1 - terminated[cell]) * next_value - value);
  }
  // 1 where the next row belongs to the same episode.
  GR_SHARED float Continues(int64_t cell) const {
    return valid[cell] * (1 - terminated[cell]) * (1 - truncated[cell]);
  }
  GR_SHARED int64_t Last(int64_t column) const { return (length - 1) * columns + column; }

  int64_t length;
  int64_t columns;
  float gamma;
  const float* rewards;
  const float* terminated;
  const float* truncated;
  const float* valid;
};

struct Gae {
  GR_SHARED void operator()(int64_t column) const {
    float advantage = 0;
    for (int64_t i = steps.Last(column); i >= 0; i -= steps.columns) {
      advantage = steps.Error(i, values[i], next_values[i]) +
                  steps.gamma * lambda * steps.Continues(i) * advantage;
      advantages[i] = advantage;
      returns[i] = advantage + values[i];
    }
  }

  Trajectories steps;
  float lambda;
  const float* values;
  const float* next_values;
  float* returns;
  float* advantages;
};

struct VTrace {
  GR_SHARED void operator()(int64_t column) const {
    float correction = 0;
    float later_return = next_values[steps.Last(column)];
    for (int64_t i = steps.Last(column); i >= 0; i -= steps.columns) {
      const float rho = Exp(log_rhos[i]);
      const float continues = steps.Continues(i);
      correction = Min(rho, rho_clip) * steps.Error(i, values[i], next_values[i]) +
                   steps.gamma * lambda * Min(rho, c_clip) * continues * correction;
      advantages[i] = Min(rho, policy_rho_clip) *
                      steps.Error(i, values[i], continues > 0 ? later_return : next_values[i]);
      returns[i] = later_return = values[i] + correction;
    }
  }

  Trajectories steps;
  float lambda;
  float rho_clip;
  float c_clip;
  float policy_rho_clip;
  const float* values;
  const float* next_values;
  const float* log_rhos;
  float* returns;
  float* advantages;
};

struct NStep {
  GR_SHARED void operator()(int64_t column) const {
    float sum = 0;
    float discount = 1;
    for (int64_t i = column; i <= steps.Last(column) && steps.valid[i] > 0; i += steps.columns) {
      sum += discount * steps.rewards[i];
      discount *= steps.gamma * (1 - steps.terminated[i]);
    }
    rewards[column] = sum;
    discounts[column] = discount;
  }

  Trajectories steps;  // `truncated` is not read.
  float* rewards;      // [columns]
  float* discounts;
};

struct TracedSum {
  GR_SHARED void operator()(int64_t column) const {
    int64_t i = (length - 1) * columns + column;
    float sum = sums[i] = terms[i];
    for (i -= columns; i >= 0; i -= columns) sums[i] = sum = terms[i] + factors[i] * sum;
  }

  int64_t length;
  int64_t columns;
  const float* terms;
  const float* factors;
  float* sums;
};

}  // namespace greenroom::kernels
