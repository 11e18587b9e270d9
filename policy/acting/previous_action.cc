#include "policy/acting/previous_action.h"

#include <algorithm>

#include "absl/strings/match.h"

#include "common/core/text.h"

namespace greenroom {

absl::StatusOr<std::vector<ActionEcho>> ActionEchoes(const PolicyFile& policy) {
  std::vector<ActionEcho> echoes;
  // ToYaml gives each key a line, and indents all others, so the runtime needs no YAML parser.
  if (!absl::StrContains("\n" + policy.environment, "\nprevious_action: true\n")) return echoes;
  const EnvSpec& spec = policy.description.spec;
  for (const Space& action : spec.actions) {
    const auto echo =
        std::ranges::find(spec.observations, "obs/previous_" + action.name, &Space::name);
    if (echo == spec.observations.end() || echo->kind != action.kind || echo->type != action.type) {
      return Damaged("no leaf of the observation fits the previous '", Excerpt(action.name), "'");
    }
    echoes.push_back({action.name, *echo});
  }
  return echoes;
}

std::vector<Space> RawObservations(const EnvSpec& spec, const std::vector<ActionEcho>& echoes) {
  std::vector<Space> leaves = spec.observations;
  for (const ActionEcho& echo : echoes) std::erase(leaves, echo.observation);
  return leaves;
}

Column BlankOf(const Space& space) {
  Column blank(space.type);
  if (space.discrete()) blank.As<int64_t>()[0] = space.start + space.count - 1;
  for (size_t i = 0; i < space.counts.size(); ++i) {
    blank.As<int64_t>()[i] = space.starts[i] + space.counts[i] - 1;
  }
  return blank;
}

}  // namespace greenroom
