#include "policy/file/one_agent.h"

#include "absl/strings/str_join.h"

#include "common/core/text.h"

namespace greenroom {
namespace {

std::vector<std::string> AgentsPlayed(const Lineup& lineup) {
  std::vector<std::string> names;
  for (const Lineup::Group& policy : lineup.policies) {
    for (const int64_t agent : policy.agents) names.push_back(lineup.game.agents[agent].name);
  }
  return names;
}

// The graph makes kAgentIndex itself.
void FixIndex(int64_t index, PolicyDescription& description) {
  const Shape shape = description.Inputs().at(kAgentIndex).shape;
  std::vector<Space>& leaves = description.spec.observations;
  std::erase_if(leaves, [](const Space& leaf) { return leaf.name == kAgentIndex; });
  description.graph.insert(
      description.graph.begin(),
      {"constant", {leaves.front().name}, {kAgentIndex}, {{"value", index}, {"shape", shape}}});
}

}  // namespace

absl::StatusOr<PolicyFile> PolicyOfAgent(const PolicyFile& file, std::string_view agent) {
  if (!file.lineup) return Invalid("this policy is not from a game of several agents");
  Lineup lineup = *file.lineup;
  const std::vector<GameSpec::Agent>& agents = lineup.game.agents;
  const int64_t number = std::ranges::find(agents, agent, &GameSpec::Agent::name) - agents.begin();
  const std::optional<Lineup::Place> place = lineup.PlaceOf(number);
  if (!place) {
    return Invalid("this policy plays no agent '", Excerpt(agent), "'; ",
                   Suggest(agent, AgentsPlayed(lineup)));
  }
  PolicyFile own = std::move(SplitPolicies(file)[place->policy]);
  const Lineup::Group group = lineup.policies[place->policy];
  if (group.agents.size() > 1) FixIndex(place->index, own.description);
  lineup.policies = {{group.name, {number}}};
  own.lineup = std::make_shared<const Lineup>(std::move(lineup));
  return own;
}

absl::Status CheckPlaysOneAgent(const PolicyFile& file) {
  const std::vector<std::string> names =
      file.lineup ? AgentsPlayed(*file.lineup) : std::vector<std::string>();
  if (names.size() <= 1) return absl::OkStatus();
  return Invalid("this policy plays ", Excerpt(absl::StrJoin(names, ", "), 400),
                 "; choose one with 'greenroom export --agent NAME'");
}

}  // namespace greenroom
