#include "actor/chunks/extension.h"

#include "actor/chunks/hindsight.h"
#include "actor/search/searcher.h"

namespace greenroom {

absl::StatusOr<ChunkExtensions> MakeExtensions(const ChunkPlan& plan, const EnvConfig& config,
                                               int64_t environments, uint64_t seed,
                                               const std::stop_token& stop) {
  ChunkExtensions extensions;
  if (!plan.search.empty()) {
    GR_ASSIGN_OR_RETURN(SearchPlan search, SearchPlan::FromYaml(plan.search));
    EnvConfig plain = config;
    plain.log_info = plain.log_info_sum = {};
    extensions["search"] = std::make_shared<Searcher>(
        std::move(search), plan, environments,
        [=] { return MakeEnvironment(plain, environments, stop); }, seed);
  }
  if (plan.hindsight > 0)
    extensions["hindsight"] = std::make_shared<Hindsight>(plan, environments, seed);
  return extensions;
}

}  // namespace greenroom
