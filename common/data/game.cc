#include "common/data/game.h"

#include <set>

#include "absl/strings/str_join.h"

#include "common/core/limits.h"
#include "common/core/text.h"
#include "common/data/json_numbers.h"

namespace greenroom {
namespace {

std::string Names(const std::vector<GameSpec::Agent>& agents) {
  const auto name = [](std::string* out, const GameSpec::Agent& agent) { *out += agent.name; };
  return Excerpt(absl::StrJoin(agents, ", ", name), 400);
}

std::string PolicyPrefix(size_t index) { return absl::StrCat("policies/", index); }

}  // namespace

std::string GameSpec::ToString() const {
  std::vector<std::string> parts;
  for (int64_t kind = 0; kind < std::ssize(kinds); ++kind) {
    std::vector<Agent> own = agents;
    std::erase_if(own, [&](const Agent& agent) { return agent.kind != kind; });
    parts.push_back(absl::StrCat(Names(own), " with ", kinds[kind].ToString()));
  }
  return absl::StrCat("agents that act ",
                      in_turn ? "in turn: " : "at once: ", absl::StrJoin(parts, "; "));
}

EnvSpec SpecOf(GameSpec game) {
  EnvSpec spec;
  for (int64_t kind = 0; kind < std::ssize(game.kinds); ++kind) {
    const int64_t count = std::ranges::count(game.agents, kind, &GameSpec::Agent::kind);
    const auto add = [&](const std::vector<Space>& leaves, std::vector<Space>& all) {
      for (const Space& leaf : leaves)
        all.push_back({.name = LeafOfKind(kind, leaf.name), .type = leaf.type.Batched({count})});
    };
    add(game.kinds[kind].observations, spec.observations);
    add(game.kinds[kind].actions, spec.actions);
  }
  const Shape each = {std::ssize(game.agents)};
  spec.observations.push_back({.name = kAgentRewards, .type = {DType::kFloat32, each}});
  spec.observations.push_back({.name = kAgentStatus, .type = {DType::kUint8, each}});
  if (game.critic_state > 0) {
    spec.observations.push_back(
        {.name = kCriticState, .type = {DType::kFloat32, {game.critic_state}}});
  }
  spec.game = std::make_shared<const GameSpec>(std::move(game));
  return spec;
}

absl::Status CheckCompatible(const GameSpec& expected, const GameSpec& actual) {
  if (!std::ranges::equal(expected.agents, actual.agents, {}, &GameSpec::Agent::name,
                          &GameSpec::Agent::name)) {
    return Invalid("the game has the agents ", Names(actual.agents), ", but the policy is for ",
                   Names(expected.agents));
  }
  for (int64_t agent = 0; agent < std::ssize(actual.agents); ++agent) {
    GR_RETURN_IF_ERROR(Within("agent " + actual.agents[agent].name,
                              CheckCompatible(expected.SpacesOf(agent), actual.SpacesOf(agent))));
  }
  if (expected.critic_state == actual.critic_state || expected.critic_state == 0 ||
      actual.critic_state == 0) {
    return absl::OkStatus();
  }
  return Invalid("the game's state has ", actual.critic_state, " numbers, but the critic is for ",
                 expected.critic_state);
}

Json ToJson(const GameSpec& game) {
  Json json = {{"in_turn", game.in_turn},
               {"critic_state", game.critic_state},
               {"constant_sum", game.constant_sum}};
  for (const EnvSpec& kind : game.kinds) json["kinds"].push_back(ToJson(kind));
  for (const auto& [name, kind] : game.agents)
    json["agents"].push_back({{"name", name}, {"kind", kind}});
  return json;
}

absl::StatusOr<GameSpec> ReadGameSpec(const Json& json) {
  GameSpec game = {.in_turn = json.at("in_turn").get<bool>(),
                   .constant_sum = json.at("constant_sum").get<bool>()};
  GR_ASSIGN_OR_RETURN(game.critic_state, CriticStateAt(json));
  if (json.at("agents").empty() || json.at("agents").size() > kMaxAgents)
    return Damaged("a game must have from 1 to ", kMaxAgents, " agents");
  if (json.at("kinds").size() > kMaxPolicies)
    return Damaged("its agents have over ", kMaxPolicies, " different pairs of spaces");
  for (const Json& kind : json.at("kinds")) {
    if (kind.contains("game")) return Damaged("an agent's spaces are themselves a game");
    GR_ASSIGN_OR_RETURN(game.kinds.emplace_back(), ParseEnvSpec(DumpJson(kind)));
  }
  std::set<std::string> names;
  std::set<int64_t> kinds;
  for (const Json& entry : json.at("agents")) {
    GameSpec::Agent& agent = game.agents.emplace_back(entry.at("name").get<std::string>());
    GR_ASSIGN_OR_RETURN(agent.kind, IntegerAt(entry, "kind"));
    if (agent.name.size() > kMaxNameBytes)
      return Damaged("the name '", Excerpt(agent.name), "' is over ", kMaxNameBytes, " bytes");
    if (!names.insert(agent.name).second)
      return Damaged("two agents are called '", Excerpt(agent.name), "'");
    kinds.insert(agent.kind);
  }
  if (kinds.size() != game.kinds.size() || *kinds.begin() != 0 ||
      *kinds.rbegin() != std::ssize(kinds) - 1) {
    return Damaged("its agents and its spaces do not match");
  }
  return game;
}

void AddPolicyPart(size_t index, Columns part, Columns& whole) {
  index == 0 ? whole.merge(part) : Nest(PolicyPrefix(index), std::move(part), whole);
}

std::vector<Columns> SplitByPolicy(Columns whole, size_t count) {
  std::vector<Columns> parts(count);
  for (size_t index = 1; index < count; ++index) {
    const std::string prefix = PolicyPrefix(index) + "/";
    for (auto it = whole.lower_bound(prefix); it != whole.end() && it->first.starts_with(prefix);) {
      auto column = whole.extract(it++);
      column.key().erase(0, prefix.size());
      parts[index].insert(std::move(column));
    }
  }
  parts.front() = std::move(whole);
  return parts;
}

}  // namespace greenroom
