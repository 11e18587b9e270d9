// `greenroom status` and `greenroom stop`.
#include <iostream>

#include "absl/strings/str_format.h"

#include "cli/commands.h"
#include "cli/learner_client.h"
#include "common/core/clock.h"
#include "common/core/json.h"
#include "common/rpc/membership.h"

namespace greenroom {
namespace {

constexpr double kTimeoutSeconds = 5;

Json ToJson(const v1::RunStatus& status) {
  Json json = {{"state", status.state()},
               {"env_steps", status.env_steps()},
               {"discarded_steps", status.discarded_steps()},
               {"updates", status.updates()},
               {"episodes", status.episodes()},
               {"steps_per_second", status.steps_per_second()},
               {"train_seconds", status.train_seconds()},
               {"bottleneck", status.bottleneck()}};
  if (status.has_mean_return()) json["mean_return"] = status.mean_return();
  if (status.has_eval_return()) json["eval_return"] = status.eval_return();
  if (status.has_seconds_left()) json["seconds_left"] = status.seconds_left();
  if (!status.waiting_for().empty()) json["waiting_for"] = status.waiting_for();
  if (!status.device().empty()) json["device"] = status.device();
  json["processes"] = Json::array();
  for (const v1::ProcessInfo& process : status.processes()) {
    json["processes"].push_back({{"role", process.role()},
                                 {"pid", process.pid()},
                                 {"host", process.host()},
                                 {"metrics_url", process.metrics_url()},
                                 {"address", process.address()}});
  }
  return json;
}

}  // namespace

absl::Status ShowStatus(const Arguments& arguments) {
  absl::StatusOr<v1::RunStatus> status = LearnerClient(arguments.target).GetStatus(kTimeoutSeconds);
  if (absl::IsUnavailable(status.status()) && NamesFolder(arguments.target)) {
    GR_ASSIGN_OR_RETURN(const StoredStatus stored, ReadStoredStatus(RunFolder(arguments.target)));
    status = stored.status;
  }
  GR_RETURN_IF_ERROR(status.status());
  if (arguments.json) {
    std::cout << DumpJson(ToJson(*status)) << "\n";
    return absl::OkStatus();
  }
  std::cout << status->state() << ": " << Describe(*status) << "\n";
  if (status->state() == "running") std::cout << "bottleneck: " << status->bottleneck() << "\n";
  for (const v1::ProcessInfo& process : status->processes()) {
    std::cout << absl::StrFormat("%-9s %7d  %s  %s\n", process.role(), process.pid(),
                                 process.host(), process.metrics_url());
  }
  return absl::OkStatus();
}

absl::Status Stop(const Arguments& arguments, const std::stop_token& stop) {
  if (NamesFolder(arguments.target)) {
    const RunFolder folder(arguments.target);
    GR_RETURN_IF_ERROR(folder.Check());
    if (folder.IsFinished()) {
      std::cout << "The run has already finished.\n";
      return absl::OkStatus();
    }
  }
  LearnerClient learner(arguments.target);
  GR_RETURN_IF_ERROR(learner.Stop(kTimeoutSeconds));
  // The learner answers until it has saved.
  for (auto status = learner.GetStatus(kTimeoutSeconds);
       status.ok() && status->state() == "running"; status = learner.GetStatus(kTimeoutSeconds)) {
    if (!Sleep(0.05, stop)) return absl::OkStatus();
  }
  std::cout << "The run has stopped.\n";
  return absl::OkStatus();
}

}  // namespace greenroom
