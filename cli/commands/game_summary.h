// What `greenroom eval` adds for a game of several agents.
#pragma once

#include <string>
#include <vector>

#include "common/data/chunk.h"
#include "policy/file/lineup.h"

namespace greenroom {

// Each policy's mean return, and if the games had sides, the wins, draws and losses.
Json SummarizeGames(const std::vector<Episode>& games, const Lineup& lineup,
                    const std::string& against);

// Those keys of `summary`, as lines of text.
std::string DescribeGames(const Json& summary);

}  // namespace greenroom
