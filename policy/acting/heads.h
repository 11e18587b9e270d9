// A head turns some of a graph's values into one leaf of the action.
//
// Actions here are in policy units: a discrete action counts from 0, and a box's bounds are -1 and
// 1. actions.h converts them for the environment.
#pragma once

#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "common/core/random.h"
#include "common/core/registry.h"
#include "common/data/spec.h"

namespace greenroom {

struct Head {
  std::string distribution;             // A name in Registry<HeadDefinition>.
  std::vector<std::string> parameters;  // Values of the graph.
};

// Each head's parameters in turn.
inline std::vector<std::string> ParametersOf(const std::vector<Head>& heads) {
  std::vector<std::string> names;
  for (const Head& head : heads)
    names.insert(names.end(), head.parameters.begin(), head.parameters.end());
  return names;
}

// The entry of Registry<HeadDefinition>.
struct HeadDefinition {
  Space::Kind kind;
  size_t parameters;  // Each is a float32 vector of HeadWidth(space) numbers.
  // Fills `actions` and, if the head is on-policy, adds each row's log-probability to `log_probs`.
  // Each row draws from its own generator. With none, it takes the likeliest action. For a
  // multi-discrete space, its counts follow the parameters.
  void (*act)(std::span<const Column* const> parameters, std::span<Random> random, Column& actions,
              std::span<float> log_probs);
};

// "squashed_gaussian" keeps its log standard deviation within these.
inline constexpr float kLeastLogStd = -5;
inline constexpr float kMostLogStd = 2;

inline int64_t HeadWidth(const Space& space) {
  if (space.multi_discrete()) return std::reduce(space.counts.begin(), space.counts.end());
  return space.discrete() ? space.count : ElementCount(space.type.shape);
}

}  // namespace greenroom
