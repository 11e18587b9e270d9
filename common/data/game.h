// What an environment with several agents shows and accepts.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/data/spec.h"

namespace greenroom {

struct GameSpec {
  struct Agent {
    std::string name;
    int64_t kind = 0;
  };

  const EnvSpec& SpacesOf(int64_t agent) const { return kinds[agents[agent].kind]; }
  std::string ToString() const;

  std::vector<EnvSpec> kinds;  // Agents with equal spaces are of one kind.
  std::vector<Agent> agents;
  bool in_turn = false;       // At most one agent is due to act at a time.
  int64_t critic_state = 0;   // The length of kCriticState, or 0 if it was not asked for.
  bool constant_sum = false;  // The game itself says that one agent's gain is the others' loss.
};

// A game is stepped as any environment is, and each of its rows holds all its agents. The row's own
// flags say that the whole game is over. A leaf of a kind is [agent of that kind, ...].
EnvSpec SpecOf(GameSpec game);
inline std::string LeafOfKind(int64_t kind, std::string_view leaf) {
  return absl::StrCat("kind", kind, "/", leaf);
}

// Two more leaves have an entry for each agent: its new reward, and its AgentStatus.
inline constexpr const char* kAgentRewards = "agent_rewards";
inline constexpr const char* kAgentStatus = "agent_status";

// Unless it waits, an agent has a new observation. The Python worker knows these values.
enum class AgentStatus : uint8_t { kWaits = 0, kDue = 1, kTerminated = 2, kTruncated = 3 };

// Succeeds if both have the same agents, and policies made for `expected` can play `actual`.
absl::Status CheckCompatible(const GameSpec& expected, const GameSpec& actual);

Json ToJson(const GameSpec& game);
absl::StatusOr<GameSpec> ReadGameSpec(const Json& json);  // It may let Json's exceptions escape.

// Where several policies have columns together, as in a chunk or a checkpoint, the first's have
// their own names, and each other's are under "policies/INDEX/".
void AddPolicyPart(size_t index, Columns part, Columns& whole);
std::vector<Columns> SplitByPolicy(Columns whole, size_t count);

}  // namespace greenroom
