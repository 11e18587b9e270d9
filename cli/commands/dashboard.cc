// `greenroom dashboard`.
#include <iostream>

#include "cli/commands/commands.h"
#include "cli/dashboard/pages.h"
#include "cli/program/role_flags.h"
#include "cli/status/learner_client.h"
#include "common/os/clock.h"

namespace greenroom {
namespace {

constexpr double kSecondsForARun = 1;

// A live run's credentials are those that its folder names, and not the dashboard's own.
absl::StatusOr<v1::RunStatus> StatusOf(const RunFolder& folder) {
  const std::string run = std::filesystem::absolute(folder.path());
  const auto credentials = CredentialsOf({}, Credentials::Holder::kClient, run);
  const auto status = FindStatus(run, credentials.value_or(nullptr), kSecondsForARun);
  return status.ok() ? status : ReadStoredStatus(folder);
}

// A folder of runs, such as a sweep's, stands for them all.
absl::StatusOr<std::vector<std::string>> FindRuns(const std::vector<std::string>& given) {
  std::vector<std::string> runs;
  for (const std::string& path : given) {
    const size_t before = runs.size();
    if (RunFolder(path).HoldsRun()) {
      runs.push_back(path);
      continue;
    }
    for (const std::string& name : Disk().List(path).value_or(std::vector<std::string>())) {
      if (RunFolder(Path(path) / name).HoldsRun()) runs.push_back(Path(path) / name);
    }
    if (runs.size() == before) return RunFolder(path).Check();
  }
  return runs;
}

}  // namespace

absl::Status Dashboard(const Arguments& arguments, const std::stop_token& stop) {
  GR_ASSIGN_OR_RETURN(const auto credentials,
                      CredentialsOf(arguments, Credentials::Holder::kMember));
  GR_ASSIGN_OR_RETURN(const Address address, ParseListenAddress("--listen", arguments.metrics,
                                                                arguments.insecure || credentials));
  std::vector<WatchedRun> runs;
  GR_ASSIGN_OR_RETURN(const std::vector<std::string> paths, FindRuns(arguments.runs));
  for (const std::string& path : paths) {
    const RunFolder folder(path);
    const auto namesakes = std::ranges::count(
        paths, folder.Name(), [](const std::string& other) { return RunFolder(other).Name(); });
    runs.push_back(
        {folder, namesakes > 1 ? path : folder.Name(), [folder] { return StatusOf(folder); }});
  }
  GR_ASSIGN_OR_RETURN(const auto server,
                      HttpServer::Start(address, DashboardPages(runs), {credentials}));
  std::cout << "Dashboard: " << server->url() << "\n" << std::flush;
  Await(stop);
  return absl::OkStatus();
}

}  // namespace greenroom
