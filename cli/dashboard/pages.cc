#include "cli/dashboard/pages.h"

#include <deque>
#include <map>

#include "cli/dashboard/groups.h"
#include "cli/dashboard/page_files.h"
#include "cli/dashboard/series.h"
#include "cli/status/run_status.h"
#include "common/core/limits.h"
#include "common/os/mutex.h"
#include "learner/config.h"

namespace greenroom {
namespace {

std::string ContentType(const Path& file) {
  const std::map<Path, std::string> types = {{".html", "text/html"},
                                             {".css", "text/css"},
                                             {".js", "text/javascript"},
                                             {".svg", "image/svg+xml"}};
  return types.at(file.extension()) + "; charset=utf-8";
}

// Anyone on the machine may read this, so of the config it tells only these few keys.
absl::StatusOr<Json> Present(const WatchedRun& run, const absl::StatusOr<Config>& loaded,
                             const std::string& group, Series& series) {
  GR_ASSIGN_OR_RETURN(const v1::RunStatus status, run.status());
  GR_RETURN_IF_ERROR(loaded.status());
  const Config& config = *loaded;
  const std::string pool =
      run.folder.files().Read(run.folder.pool_table(), kMaxJsonBytes).value_or("");
  return Json{{"name", run.name},
              {"group", group},
              {"pool", ParseJson(pool).value_or(Json())},
              {"env", config.env.name},
              {"algorithm", config.algorithm_name},
              {"stop", config.ToJson().at("stop")},
              {"status", ToJson(status)},
              {"series", series.Read()},
              {"marks", series.marks()}};
}

class Api {
 public:
  explicit Api(const std::vector<WatchedRun>& runs) {
    for (const WatchedRun& run : runs) runs_.emplace_back(run, Series(run.folder.metrics()));
  }

  std::string Runs() {
    const MutexLock lock(mutex_);
    std::deque<absl::StatusOr<Config>> configs;
    std::vector<const Config*> known;
    for (const auto& [run, series] : runs_) {
      const auto& config = configs.emplace_back(Config::Load(run.folder.config(), {}));
      known.push_back(config.ok() ? &*config : nullptr);
    }
    const std::vector<std::string> groups = GroupNames(known);
    Json all = Json::array();
    for (auto& [run, series] : runs_) {
      absl::StatusOr<Json> one = Present(run, configs[all.size()], groups[all.size()], series);
      all.push_back(one.ok() ? *std::move(one)
                             : Json{{"name", run.name}, {"error", one.status().message()}});
    }
    return DumpJson({{"runs", std::move(all)}});
  }

 private:
  Mutex mutex_;
  std::vector<std::pair<WatchedRun, Series>> runs_ GR_GUARDED_BY(mutex_);
};

}  // namespace

std::vector<Page> DashboardPages(const std::vector<WatchedRun>& runs) {
  std::vector<Page> pages = {{"/api/runs", "application/json",
                              [api = std::make_shared<Api>(runs)] { return api->Runs(); }}};
  for (const auto& [name, content] : kPageFiles) {
    pages.push_back({absl::StrCat("/", name == "index.html" ? "" : name), ContentType(name),
                     [content] { return std::string(content); }});
  }
  return pages;
}

}  // namespace greenroom
