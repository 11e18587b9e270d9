// A chunk is some consecutive rows of experience from each of an actor's environments.
//
// Its columns are [row, environment, ...]. Row t holds an observation, the action taken on it, and
// the reward and flags that followed. An episode's final observation is a row of its own, marked
// not valid. Observations have one more row than the rest: the one to bootstrap from.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "common/core/column.h"

namespace greenroom {

inline constexpr const char* kReward = "reward";
inline constexpr const char* kTerminated = "terminated";
inline constexpr const char* kTruncated = "truncated";
inline constexpr const char* kValid = "valid";
// One row: each episode's rewards before this chunk, summed as r + gamma * sum.
inline constexpr const char* kRunningReturn = "running_return";

// A restarted learner has a higher incarnation, so its policies are newer, whatever their number.
struct PolicyVersion {
  int64_t incarnation = 0;
  int64_t number = 0;  // How many batches the run had learned from.

  auto operator<=>(const PolicyVersion&) const = default;
};

// Leave for an actor to make one chunk.
struct Grant {
  uint64_t id = 0;
  PolicyVersion oldest_policy;
};

// What the learner wants in each chunk.
struct ChunkPlan {
  std::string table;
  int64_t rows = 0;
  double gamma = 1;
  std::vector<std::string> recorded;  // The policy's outputs to keep, besides the action.
};

struct Episode {
  double total_reward = 0;  // Raw: neither clipped nor normalised.
  int64_t length = 0;
  std::vector<double> info;  // One for each name in log_info; NaN where it was absent.
};

// What an actor did for one grant.
struct Work {
  uint64_t grant = 0;
  int64_t steps = 0;              // The valid rows.
  std::vector<Episode> episodes;  // Those that ended.
};

struct Chunk {
  // Together these name the chunk. An actor's sequence rises from 1.
  uint64_t actor_boot = 0;
  uint64_t sequence = 0;
  PolicyVersion policy;
  Work work;
  Columns columns;
};

// The largest chunk that can be sent.
inline constexpr size_t kMaxChunkBytes = size_t{1} << 30;

}  // namespace greenroom
