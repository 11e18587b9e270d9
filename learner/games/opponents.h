#pragma once

#include <algorithm>
#include <map>
#include <memory>

#include "policy/file/policy_file.h"

namespace greenroom {

// Those that actors and evaluators may be told to play against.
struct Opponents {
  // The number of eval.against's file. It is above any member's, so it is never forgotten.
  static constexpr int64_t kOfEvaluations = INT64_MAX;

  // One member for all of a grant's games, so that an actor runs few policies at a time.
  Pairing Draw(uint64_t seed) const {
    if (chances.empty()) return {};
    double left = Random(seed).Uniform();
    const auto drawn = std::find_if(chances.begin(), std::prev(chances.end()),
                                    [&](const auto& entry) { return (left -= entry.second) < 0; });
    return {drawn->first, share, chances.begin()->first};
  }
  Pairing ForEvaluation() const { return {files.contains(kOfEvaluations) ? kOfEvaluations : 0}; }

  // Both are by number.
  std::map<int64_t, std::shared_ptr<const PolicyFile>> files;
  std::map<int64_t, double> chances;  // Of the pool's members. They add up to 1.
  double share = 0;                   // Of training games, that are against the pool.
};

}  // namespace greenroom
