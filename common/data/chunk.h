// A chunk is some consecutive rows of experience from each of an actor's environments.
//
// Its columns are [row, environment, ...]. Row t holds an observation, the action taken on it, and
// the reward and flags that followed. An episode's final observation is a row of its own, marked
// not valid. Observations have one more row than the rest: the one to bootstrap from.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/data/column.h"

namespace greenroom {

inline constexpr const char* kReward = "reward";
inline constexpr const char* kTerminated = "terminated";
inline constexpr const char* kTruncated = "truncated";
inline constexpr const char* kValid = "valid";
// On-policy, one row: each episode's rewards before this chunk, summed as r + gamma * sum.
inline constexpr const char* kRunningReturn = "running_return";
// On-policy, with a frame stack, one row: before each observation's name, the older frames of its
// first row's stack.
inline constexpr const char* kHistoryPrefix = "history/";
// One for each item that a table makes of the chunk.
inline constexpr const char* kPriority = "priority";
// Added to each error that becomes a priority, so that no item is out of reach for good.
inline constexpr float kLeastPriority = 1e-6F;

// A restarted learner has a higher incarnation, so its policies are newer, whatever their number.
struct PolicyVersion {
  int64_t incarnation = 0;
  int64_t number = 0;  // How many batches the run had learned from.

  auto operator<=>(const PolicyVersion&) const = default;
};

// Where a run and an actor stand, for exploration.
struct Standing {
  int64_t env_steps = 0;
  int64_t rank = 0;  // Among the live actors.
  int64_t actors = 1;
};

// The policy that the latest is to meet in some of a grant's games.
struct Pairing {
  int64_t opponent = 0;  // Its number, or 0 for none. A pool numbers its members as they come.
  double share = 0;      // Of the games that begin.
  int64_t oldest = 0;    // No opponent before this one will be named again.
};

// The settings that the learner may change while actors work.
struct LiveSettings {
  int64_t task = 0;                  // Rises whenever the next one changes.
  std::string reset_options = "{}";  // As JSON.
  std::string exploration;           // Its options as YAML, unless they are the plan's.
};

// Leave for an actor to make one chunk.
struct Grant {
  uint64_t id = 0;
  PolicyVersion oldest_policy;
  Standing standing;
  Pairing pairing = {};
  std::shared_ptr<const LiveSettings> settings = nullptr;  // The same object, until they change.
};

// What the learner wants in each chunk.
struct ChunkPlan {
  // Whether a table will cut items from it. If not, it is a rollout, and is used whole.
  bool holds_items() const { return n_step > 0; }
  // Where a chunk goes: whole to a queue, or each policy's part to a table of its own.
  std::vector<std::string> Tables() const {
    std::vector<std::string> tables = {table};
    for (const ChunkPlan& other : others) {
      if (holds_items()) tables.push_back(other.table);
    }
    return tables;
  }

  std::string table;
  int64_t rows = 0;  // New ones.
  double gamma = 1;
  std::vector<std::string> recorded;  // The policy's outputs to keep, besides the action.
  // For items:
  int64_t n_step = 0;         // Rows in an item.
  std::string exploration;    // Its options, as YAML.
  double max_seconds = 0;     // If above 0, a chunk that takes longer leaves with the rows it has.
  std::string action_values;  // If set, the recorded output from which to work out priorities.
  bool clip_rewards = false;  // For those.
  int64_t stride = 1;         // Rows from one item's start to the next. `rows` is a multiple of it.
  std::string search;         // If set, the options of the actors' tree search, as YAML.
  double hindsight = 0;       // The share of items that have their goals relabelled.
  std::vector<ChunkPlan> others;  // In a game, those of the policies after the first.
};

// A game is one episode. Its return is the mean over the agents that the latest policies played.
struct Episode {
  double total_reward = 0;  // Raw: neither clipped nor normalised.
  int64_t length = 0;
  std::vector<double> info;  // One for each of EnvConfig::InfoKeys; NaN where it was absent.
  // Of a game:
  std::vector<double> returns;  // The same mean for each policy. NaN if it played no agent.
  int64_t side = -1;            // The one that they played, if they did not play all.
  int64_t opponent = 0;         // The pool's member that played the others.
  int64_t outcome = 0;          // For that side: 1 is a win, and -1 a loss.
  int64_t task = 0;             // That of the LiveSettings under which it began.
};

struct Outcomes {
  void Add(int64_t outcome) { ++(outcome > 0 ? wins : outcome < 0 ? losses : draws); }
  void Add(const Outcomes& more) {
    wins += more.wins;
    draws += more.draws;
    losses += more.losses;
  }
  int64_t games() const { return wins + draws + losses; }

  int64_t wins = 0;
  int64_t draws = 0;
  int64_t losses = 0;
};

// What an actor did for one grant.
struct Work {
  uint64_t grant = 0;
  int64_t steps = 0;              // The valid rows.
  std::vector<Episode> episodes;  // Those that ended.
  int64_t search_steps = 0;       // Simulator steps that a search took besides.
};

// Names the columns of a chunk that its shard has set aside. It keeps them while a copy of this
// lives.
struct Ticket {
  uint64_t shard_boot = 0;
  std::string shard_address;
  uint64_t number = 0;
};

struct Chunk {
  // Together these name the chunk. An actor's sequence rises from 1.
  uint64_t actor_boot = 0;
  uint64_t sequence = 0;
  PolicyVersion policy;
  Work work;
  Columns columns;
  std::shared_ptr<const Ticket> ticket = nullptr;  // In place of those, for several learners.
};

// The largest chunk that can be sent.
inline constexpr size_t kMaxChunkBytes = size_t{1} << 30;

}  // namespace greenroom
