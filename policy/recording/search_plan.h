// What a learner asks of its actors' tree search, and the columns in which they answer.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/core/options.h"
#include "policy/file/policy_file.h"

namespace greenroom {

// A chunk's stretches are [row, stretch, ...], under this prefix: the observations, with one more
// row than the rest, kReward, kTerminated, kValid, and the two below. A stretch is valid up to
// where it ends, and nowhere if there was no search.
inline constexpr const char* kSearchPrefix = "search/";
// The Gaussian that the search arrived at, in policy units, over all the action's leaves in turn.
inline constexpr const char* kSearchMean = "search/mean";
inline constexpr const char* kSearchLogStd = "search/log_std";

// A value [1] of a policy that guides a search: the factor by which the learner multiplies rewards.
inline constexpr const char* kRewardScale = "reward_scale";

struct SearchOptions {
  void Declare(Options options);
  bool operator==(const SearchOptions&) const = default;

  bool enabled() const { return end_step.has_value(); }
  bool Covers(int64_t env_steps) const {
    return env_steps > start_step && env_steps < end_step.value_or(0);
  }

  int64_t start_step = 0;
  std::optional<int64_t> end_step;
  int64_t stretches = 1;
  int64_t stretch_steps = 32;
  int64_t simulations = 32;
  int64_t actions = 16;
  double prior_weight = 1;
  double noise_share = 0.25;
  double noise_alpha = 0.3;
  double min_std = 0.01;
};

// What ChunkPlan::search holds.
struct SearchPlan {
  void Declare(Options options);
  static absl::StatusOr<SearchPlan> FromYaml(std::string_view text);

  // `reward` as the learner takes it, and so in the units of the policy's values.
  double LearnedReward(double reward, double scale) const;

  SearchOptions search;
  std::string value;  // The policy's output that values an observation.
  std::optional<double> reward_limit;
  std::string reward_clipping = "none";
};

// The columns that a search adds to the chunks of an actor with `environments` environments.
Schema SearchSchema(const EnvSpec& spec, const SearchOptions& options, int64_t environments);

}  // namespace greenroom
