#include "cli/commands/game_summary.h"

#include <cmath>
#include <map>

#include "cli/status/run_status.h"
#include "common/core/text.h"

namespace greenroom {
namespace {

Json CountsOf(const Outcomes& outcomes) {
  return {{"wins", outcomes.wins}, {"draws", outcomes.draws}, {"losses", outcomes.losses}};
}

std::string DescribeCounts(const Json& counts) {
  return absl::StrCat("won ", FormatCount(counts.at("wins")), ", drew ",
                      FormatCount(counts.at("draws")), ", lost ", FormatCount(counts.at("losses")),
                      "\n");
}

}  // namespace

Json SummarizeGames(const std::vector<Episode>& games, const Lineup& lineup,
                    const std::string& against) {
  Json json = Json::object();
  for (size_t policy = 0; policy < lineup.policies.size(); ++policy) {
    double sum = 0;
    int count = 0;
    for (const Episode& game : games) {
      if (std::isnan(game.returns[policy])) continue;
      sum += game.returns[policy];
      ++count;
    }
    if (count > 0) json["return/" + lineup.policies[policy].name] = sum / count;
  }
  if (games.front().side < 0 || lineup.sides.size() < 2) return json;
  Outcomes all;
  std::map<int64_t, Outcomes> by_side;
  for (const Episode& game : games) {
    all.Add(game.outcome);
    by_side[game.side].Add(game.outcome);
  }
  json["against"] = against == "self" ? "random" : against;  // It cannot play every agent.
  json.update(CountsOf(all));
  for (const auto& [side, own] : by_side) json["sides"][lineup.sides[side].name] = CountsOf(own);
  return json;
}

std::string DescribeGames(const Json& summary) {
  std::string text;
  for (const auto& [name, value] : summary.items()) {
    if (name.starts_with("return/"))
      absl::StrAppend(&text, Excerpt(name, 300), " ", FormatReturn(value.get<double>()), "\n");
  }
  if (!summary.contains("sides")) return text;
  absl::StrAppend(&text, "Against ", summary.at("against").get<std::string>(), ": ",
                  DescribeCounts(summary));
  for (const auto& [name, counts] : summary.at("sides").items())
    absl::StrAppend(&text, "  as ", Excerpt(name, 300), ": ", DescribeCounts(counts));
  return text;
}

}  // namespace greenroom
