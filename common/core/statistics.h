#pragma once

#include <numeric>
#include <vector>

namespace greenroom {

inline double Mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

// The mean square of their distances from their mean.
inline double Variance(std::vector<double> values) {
  const double mean = Mean(values);
  for (double& value : values) value = (value - mean) * (value - mean);
  return Mean(values);
}

}  // namespace greenroom
