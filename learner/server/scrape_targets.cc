#include "learner/server/scrape_targets.h"

#include "absl/strings/str_split.h"

#include "common/data/json.h"

namespace greenroom {

std::string ScrapeTargets(const v1::RunStatus& status, const std::string& run_name) {
  Json groups = Json::array();
  for (const v1::ProcessInfo& process : status.processes()) {
    const auto [scheme, rest] =
        std::pair<std::string, std::string>(absl::StrSplit(process.metrics_url(), "://"));
    if (rest.empty()) continue;
    groups.push_back(
        {{"targets", Json::array({rest.substr(0, rest.find('/'))})},
         {"labels", {{"role", process.role()}, {"run", run_name}, {"__scheme__", scheme}}}});
  }
  return DumpJson(groups);
}

}  // namespace greenroom
