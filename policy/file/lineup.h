// Which policy plays each agent of a game, and who is on a side with whom.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/data/game.h"

namespace greenroom {

// A leaf of the observation of a policy that plays several agents: which of them this is.
inline constexpr const char* kAgentIndex = "obs/agent_index";

struct Lineup {
  struct Group {
    bool operator==(const Group&) const = default;

    std::string name;
    std::vector<int64_t> agents;
  };
  struct Place {
    int64_t policy = 0;
    int64_t index = 0;  // Among that policy's agents.
  };

  // Nothing for an agent that no policy plays, as in the export of another agent.
  std::optional<Place> PlaceOf(int64_t agent) const;

  // What a policy sees and does.
  EnvSpec SpacesOf(int64_t policy) const;

  // Succeeds if no agent is in two groups of a kind, and a policy's agents have the same spaces.
  absl::Status Check() const;

  GameSpec game;
  std::vector<Group> policies;
  std::vector<Group> sides;  // Every agent is on one.
};

Json ToJson(const Lineup& lineup);
absl::StatusOr<Lineup> ParseLineup(std::string_view json_text);

}  // namespace greenroom
