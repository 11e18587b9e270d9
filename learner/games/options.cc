#include "learner/games/options.h"

#include <fnmatch.h>

#include "common/core/limits.h"
#include "common/core/text.h"

namespace greenroom {
namespace {

using Groups = std::vector<Lineup::Group>;

// An agent's name may be a number, which YAML does not read as text.
absl::StatusOr<std::vector<std::string>> PatternsOf(const Json& value) {
  std::vector<std::string> patterns;
  for (const Json& item : value.is_array() ? value : Json::array({value})) {
    if (!item.is_string() && !item.is_number_integer())
      return Invalid("it must list agents' names, or patterns such as \"enemy_*\"");
    patterns.push_back(item.is_string() ? item.get<std::string>() : item.dump());
  }
  if (patterns.empty()) return Invalid("it lists no agents");
  return patterns;
}

absl::StatusOr<std::vector<int64_t>> AgentsMatching(const Json& value, const GameSpec& game) {
  GR_ASSIGN_OR_RETURN(const std::vector<std::string> patterns, PatternsOf(value));
  std::vector<std::string> names(game.agents.size());
  std::ranges::transform(game.agents, names.begin(), &GameSpec::Agent::name);
  const auto matches = [&](const std::string& pattern, const std::string& name) {
    return std::ranges::count(names, pattern) > 0 ? name == pattern
                                                  : fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  };
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(names, std::bind_front(matches, pattern)))
      return Invalid("no agent matches '", Excerpt(pattern), "'; ", Suggest(pattern, names));
  }
  std::vector<int64_t> agents;
  for (int64_t agent = 0; agent < std::ssize(names); ++agent) {
    if (std::ranges::any_of(patterns, [&](const auto& own) { return matches(own, names[agent]); }))
      agents.push_back(agent);
  }
  return agents;
}

absl::StatusOr<Groups> ReadGroups(const Json& given, std::string_view key, const GameSpec& game) {
  Groups groups;
  for (const auto& [name, value] : given.items()) {
    GR_ASSIGN_OR_RETURN(std::vector<int64_t> agents,
                        Within(absl::StrCat(key, ".", name), AgentsMatching(value, game)));
    groups.push_back({name, std::move(agents)});
  }
  return groups;
}

bool IsIn(const Groups& groups, int64_t agent) {
  return std::ranges::any_of(
      groups, [&](const Lineup::Group& group) { return std::ranges::count(group.agents, agent); });
}

// A policy of "enemy_0" and "enemy_1" is called "enemy". Where that is no help, it is called "all"
// if it is the only one, and otherwise after its first agent.
Groups GroupByKind(const GameSpec& game) {
  Groups groups(game.kinds.size());
  std::vector<std::string> stems(groups.size());
  for (int64_t agent = 0; agent < std::ssize(game.agents); ++agent) {
    const auto& [name, kind] = game.agents[agent];
    const std::string stem = name.substr(0, name.find_last_not_of("_0123456789") + 1);
    if (groups[kind].agents.empty())
      std::tie(groups[kind].name, stems[kind]) = std::tie(name, stem);
    if (stem != stems[kind]) stems[kind].clear();
    groups[kind].agents.push_back(agent);
  }
  for (size_t kind = 0; kind < groups.size(); ++kind) {
    const std::string& stem = stems[kind];
    if (stem.empty() && groups.size() == 1) groups[kind].name = "all";
    if (!stem.empty() && std::ranges::count(stems, stem) == 1 &&
        std::ranges::count(groups, stem, &Lineup::Group::name) == 0) {
      groups[kind].name = stem;
    }
  }
  return groups;
}

}  // namespace

void AgentOptions::Declare(Options options) {
  options
      .Add("policies", policies,
           "In a [game](games.md), each policy's name and its agents. By default agents with equal "
           "spaces share one.")
      .Fixed();
  options.Add("teams", teams, "The same for sides. An agent that is in none is a side of its own.")
      .Fixed();
  options
      .Add("critic", critic,
           "A `central` value also sees the game's `state()`, or else every agent's observation.")
      .OneOf({"own", "central"})
      .Fixed();
}

absl::Status AgentOptions::Check() const {
  for (const auto& [key, groups] : {std::pair("policies", &policies), std::pair("teams", &teams)}) {
    for (const auto& [name, value] : groups->items())
      GR_RETURN_IF_ERROR(
          Within(absl::StrCat("agents.", key, ".", name), PatternsOf(value).status()));
  }
  return absl::OkStatus();
}

absl::StatusOr<Lineup> AgentOptions::LineupFor(const GameSpec& game) const {
  Lineup lineup = {.game = game};
  GR_ASSIGN_OR_RETURN(lineup.policies, ReadGroups(policies, "agents.policies", game));
  if (policies.empty()) lineup.policies = GroupByKind(game);
  GR_ASSIGN_OR_RETURN(lineup.sides, ReadGroups(teams, "agents.teams", game));
  for (int64_t agent = 0; agent < std::ssize(game.agents); ++agent) {
    const std::string& name = game.agents[agent].name;
    if (!IsIn(lineup.policies, agent)) return Invalid("agents.policies gives ", name, " no policy");
    if (!IsIn(lineup.sides, agent)) lineup.sides.push_back({name, {agent}});
  }
  GR_RETURN_IF_ERROR(Within("agents", lineup.Check()));
  return lineup;
}

void SelfPlayOptions::Declare(Options options) {
  options
      .Add("pool", pool,
           "Past policies that are kept as [opponents](games.md#self-play). With 0, every seat "
           "plays "
           "the latest.")
      .Between(0, kMaxPool);
  options
      .Add("every_steps", every_steps,
           "Steps between additions to the pool. By default it fills in half of `stop.steps`, and "
           "with none, 100,000.")
      .AtLeast(1);
  options
      .Add("latest", latest,
           "The share of games against the latest. The rest are against the pool, more often those "
           "that beat it.")
      .Between(0, 1);
  options
      .Add("average_steps", average_steps,
           "Above 0, the policy that is evaluated and saved has the [mean "
           "weights](games.md#mixed-play) of about this many recent steps.")
      .AtLeast(0);
}

}  // namespace greenroom
