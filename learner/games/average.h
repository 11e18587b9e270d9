#pragma once

#include <memory>

#include "policy/file/policy_file.h"

namespace greenroom {

// Policies that learn from each other circle around a mixed equilibrium, and their mean lies nearer
// to it than any of them. Returns `latest`, with weights that are `share` its own, and otherwise
// those of `average`.
inline std::shared_ptr<const PolicyFile> Blend(const PolicyFile& average, PolicyFile latest,
                                               double share) {
  for (auto& [name, column] : latest.weights) {
    if (column.dtype() != DType::kFloat32) continue;
    std::ranges::transform(
        average.weights.at(name).As<float>(), column.As<float>(), column.As<float>().begin(),
        [&](float old, float fresh) { return static_cast<float>(old + share * (fresh - old)); });
  }
  return std::make_shared<const PolicyFile>(std::move(latest));
}

}  // namespace greenroom
