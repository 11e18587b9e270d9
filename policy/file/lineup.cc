#include "policy/file/lineup.h"

#include "common/core/limits.h"
#include "common/core/text.h"
#include "common/data/json_numbers.h"

namespace greenroom {
namespace {

using Groups = std::vector<Lineup::Group>;

absl::Status CheckApart(const GameSpec& game, const Groups& groups) {
  std::vector<const Lineup::Group*> homes(game.agents.size());
  for (const Lineup::Group& group : groups) {
    if (group.agents.empty()) return Invalid("'", Excerpt(group.name), "' has no agents");
    for (const int64_t agent : group.agents) {
      if (agent < 0 || agent >= std::ssize(homes)) return Invalid("there is no agent ", agent);
      if (const Lineup::Group* other = std::exchange(homes[agent], &group)) {
        return Invalid("agent ", game.agents[agent].name, " is in both '", Excerpt(other->name),
                       "' and '", Excerpt(group.name), "'");
      }
    }
  }
  return absl::OkStatus();
}

Json ToJson(const Groups& groups) {
  Json json = Json::array();
  for (const auto& [name, agents] : groups) json.push_back({{"name", name}, {"agents", agents}});
  return json;
}

absl::StatusOr<Groups> ReadGroups(const Json& json) {
  Groups groups;
  for (const Json& entry : json) {
    GR_ASSIGN_OR_RETURN(std::vector<int64_t> agents, IntegersAt(entry, "agents"));
    groups.push_back({entry.at("name").get<std::string>(), std::move(agents)});
  }
  return groups;
}

}  // namespace

std::optional<Lineup::Place> Lineup::PlaceOf(int64_t agent) const {
  for (int64_t policy = 0; policy < std::ssize(policies); ++policy) {
    const std::vector<int64_t>& agents = policies[policy].agents;
    if (const auto found = std::ranges::find(agents, agent); found != agents.end())
      return Place{policy, found - agents.begin()};
  }
  return std::nullopt;
}

EnvSpec Lineup::SpacesOf(int64_t policy) const {
  const std::vector<int64_t>& agents = policies[policy].agents;
  EnvSpec spec = game.SpacesOf(agents.front());
  if (agents.size() > 1) {
    spec.observations.emplace_back(Space::Discrete(kAgentIndex, std::ssize(agents))).origin = {
        {"added", true}};
  }
  spec.critic_state = game.critic_state;
  return spec;
}

absl::Status Lineup::Check() const {
  if (policies.empty() || policies.size() > kMaxPolicies)
    return Invalid("a game must have from 1 to ", kMaxPolicies, " policies");
  GR_RETURN_IF_ERROR(CheckApart(game, policies));
  GR_RETURN_IF_ERROR(CheckApart(game, sides));
  for (const auto& [name, agents] : policies) {
    const EnvSpec& first = game.SpacesOf(agents.front());
    for (const int64_t agent : agents) {
      const EnvSpec& own = game.SpacesOf(agent);
      if (own.masked() == first.masked() && CheckCompatible(first, own).ok()) continue;
      return Invalid("'", Excerpt(name), "' cannot play both ", game.agents[agents.front()].name,
                     ", with ", first.ToString(), ", and ", game.agents[agent].name, ", with ",
                     own.ToString());
    }
    if (agents.size() > 1 && std::ranges::count(first.observations, kAgentIndex, &Space::name) > 0)
      return Invalid("the observation already has an agent_index of its own; rename that key");
  }
  return absl::OkStatus();
}

Json ToJson(const Lineup& lineup) {
  return {{"game", ToJson(lineup.game)},
          {"policies", ToJson(lineup.policies)},
          {"sides", ToJson(lineup.sides)}};
}

absl::StatusOr<Lineup> ParseLineup(std::string_view json_text) {
  return ReadJson(json_text, [](const Json& json) -> absl::StatusOr<Lineup> {
    Lineup lineup;
    GR_ASSIGN_OR_RETURN(lineup.game, ReadGameSpec(json.at("game")));
    GR_ASSIGN_OR_RETURN(lineup.policies, ReadGroups(json.at("policies")));
    GR_ASSIGN_OR_RETURN(lineup.sides, ReadGroups(json.at("sides")));
    if (const absl::Status sound = lineup.Check(); !sound.ok()) return Damaged(sound.message());
    return lineup;
  });
}

}  // namespace greenroom
