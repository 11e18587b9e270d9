// Ways to stray from a policy. Each wraps another Policy, so they compose.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/core/options.h"
#include "common/core/random.h"
#include "policy/acting/policy.h"

namespace greenroom {

class InferenceLink;

// Noise and actions are in units where a box's bounds are -1 and 1.
struct ExplorationOptions {
  void Declare(Options options);
  std::string ToYaml() const;
  static absl::StatusOr<ExplorationOptions> FromYaml(std::string_view text);

  // Refuses a kind that does not suit `actions`.
  absl::Status Check(const Space& actions) const;

  std::string kind = "policy";
  int64_t random_steps = 0;
  Schedule epsilon = Schedule::Constant(0.1);
  double ladder_top = 0.4;
  double ladder_power = 7;
  int64_t longest_hold = 1;
  Schedule temperature = Schedule::Constant(1);
  Schedule stddev = Schedule::Constant(0.1);
  double damping = 0.15;
  std::vector<double> action;
};

// Ape-X's ε for the environment at `rank` of `count`.
double LadderEpsilon(const ExplorationOptions& options, int64_t rank, int64_t count);

// A LocalPolicy for `batch` environments, or with a `link` a RemotePolicy, wrapped as `options`
// say. A wrapper changes the first leaf of the action, keeps it within its bounds, and leaves
// kLogProb meaningless.
std::unique_ptr<Policy> MakeExploringPolicy(const ExplorationOptions& options, int64_t batch,
                                            uint64_t seed, InferenceLink* link = nullptr);

}  // namespace greenroom
