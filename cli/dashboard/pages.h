#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/monitoring/http_server.h"
#include "common/os/run_folder.h"
#include "greenroom/v1/learner.pb.h"

namespace greenroom {

struct WatchedRun {
  RunFolder folder;
  std::string name;
  std::function<absl::StatusOr<v1::RunStatus>()> status;  // Called by one thread at a time.
};

// The files of cli/dashboard/page, and /api/runs, which they show.
std::vector<Page> DashboardPages(const std::vector<WatchedRun>& runs);

}  // namespace greenroom
