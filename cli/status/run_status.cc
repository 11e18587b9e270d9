#include "cli/status/run_status.h"

#include "absl/strings/str_format.h"

#include "common/core/text.h"
#include "common/os/save_failure.h"

namespace greenroom {
namespace {

// The summary, or after a crash the last whole line of metrics.
Json ReadLatestTotals(const RunFolder& folder) {
  constexpr size_t kMaxBytes = size_t{1} << 30;
  if (auto summary = ParseJson(folder.files().Read(folder.summary(), kMaxBytes).value_or(""));
      summary.ok()) {
    return *std::move(summary);
  }
  const std::string metrics = folder.files().Read(folder.metrics(), kMaxBytes).value_or("");
  const std::string_view whole = std::string_view(metrics).substr(0, metrics.rfind('\n'));
  return ParseJson(whole.substr(whole.rfind('\n') + 1)).value_or(Json::object());
}

Json ProcessToJson(const v1::ProcessInfo& process) {
  Json json = {{"role", process.role()},
               {"pid", process.pid()},
               {"host", process.host()},
               {"metrics_url", process.metrics_url()},
               {"address", process.address()}};
  if (!process.has_vitals()) return json;
  const v1::Vitals& vitals = process.vitals();
  json.update({{"resident_bytes", vitals.resident_bytes()}, {"cpu", vitals.cpu()}});
  if (process.role() == "actor") {
    json.update({{"steps", vitals.steps()},
                 {"steps_per_second", vitals.steps_per_second()},
                 {"busy", vitals.busy()}});
  } else if (process.role() == "replay") {
    json.update(
        {{"items", vitals.items()}, {"bytes", vitals.bytes()}, {"capacity", vitals.capacity()}});
  }
  return json;
}

}  // namespace

std::vector<std::string> ReadSaveErrors(const RunFolder& folder) {
  FileSystem& files = folder.files();
  std::vector<Path> savers = {folder.path()};
  for (const auto& [parent, prefix] :
       {std::pair(folder.path() / "replay", ""), std::pair(folder.path(), "replay-")}) {
    for (const std::string& name : files.List(parent).value_or(std::vector<std::string>())) {
      if (name.starts_with(prefix)) savers.push_back(parent / name);
    }
  }
  std::vector<std::string> errors;
  for (const Path& saver : savers) {
    if (const auto error = LastSaveFailure(files, saver)) errors.push_back(*error);
  }
  return errors;
}

absl::StatusOr<v1::RunStatus> ReadStoredStatus(const RunFolder& folder) {
  GR_RETURN_IF_ERROR(folder.Check());
  v1::RunStatus status;
  status.set_state(folder.IsFinished() ? "finished" : "stopped");
  status.set_bottleneck("none");
  for (const std::string& error : ReadSaveErrors(folder)) status.add_save_errors(error);
  status.set_failed_saves(status.save_errors_size());
  try {
    const Json json = ReadLatestTotals(folder);
    status.set_env_steps(json.value("env_steps", int64_t{0}));
    status.set_discarded_steps(json.value("discarded_steps", int64_t{0}));
    status.set_updates(json.value("updates", int64_t{0}));
    status.set_episodes(json.value("episodes", int64_t{0}));
    status.set_train_seconds(json.value("train_seconds", 0.0));
    if (json.contains("mean_return")) status.set_mean_return(json.at("mean_return"));
    if (json.contains("eval_return")) status.set_eval_return(json.at("eval_return"));
    status.set_stop_reason(json.value("stop_reason", ""));
  } catch (const Json::exception& error) {
    return Damaged(folder.summary().string(), ": ", error.what());
  }
  return status;
}

std::string FormatReturn(double value) {
  const double size = std::abs(value);
  if (size > 0 && size < 0.1) return absl::StrFormat("%#.3g", value);
  return absl::StrFormat("%.*f", size < 10 ? 3 : 1, value);
}

std::string Describe(const v1::RunStatus& status) {
  const int64_t steps = std::max(status.env_steps(), status.steps_taken());
  std::string text = steps == 0 && status.updates() > 0 ? FormatCount(status.updates()) + " updates"
                                                        : FormatCount(steps) + " steps";
  double rate = status.steps_per_second();
  for (const v1::ProcessInfo& process : status.processes()) {
    if (status.steps_per_second() == 0) rate += process.vitals().steps_per_second();
  }
  if (rate >= 10) {
    absl::StrAppend(&text, "  ", FormatCount(std::llround(rate)), " steps/s");
  } else if (rate > 0) {
    absl::StrAppendFormat(&text, "  %.2g steps/s", rate);
  }
  if (status.stage() < status.stages())
    absl::StrAppend(&text, "  stage ", status.stage(), " of ", status.stages());
  if (status.has_mean_return()) {
    absl::StrAppend(&text, "  return ", FormatReturn(status.mean_return()));
  }
  if (status.has_eval_return()) {
    absl::StrAppend(&text, "  eval ", FormatReturn(status.eval_return()));
  }
  if (status.has_seconds_left())
    absl::StrAppend(&text, "  ", FormatDuration(status.seconds_left()), " left");
  if (!status.waiting_for().empty()) absl::StrAppend(&text, "  waiting for ", status.waiting_for());
  if (!status.save_errors().empty()) {
    absl::StrAppend(&text, "  ", FormatCount(status.failed_saves()),
                    status.failed_saves() == 1 ? " save" : " saves", " failed");
  }
  return text;
}

Json ToJson(const v1::RunStatus& status) {
  Json json = {{"state", status.state()},
               {"env_steps", status.env_steps()},
               {"steps_taken", std::max(status.env_steps(), status.steps_taken())},
               {"discarded_steps", status.discarded_steps()},
               {"updates", status.updates()},
               {"episodes", status.episodes()},
               {"steps_per_second", status.steps_per_second()},
               {"train_seconds", status.train_seconds()},
               {"actors", status.actors()},
               {"bottleneck", status.bottleneck()},
               {"failed_saves", status.failed_saves()},
               {"save_errors", Json::array()}};
  for (const std::string& error : status.save_errors()) json["save_errors"].push_back(error);
  if (status.has_stage()) json.update({{"stage", status.stage()}, {"stages", status.stages()}});
  if (status.has_useful_actors()) json["useful_actors"] = status.useful_actors();
  if (status.has_mean_return()) json["mean_return"] = status.mean_return();
  if (status.has_eval_return()) json["eval_return"] = status.eval_return();
  if (status.has_seconds_left()) json["seconds_left"] = status.seconds_left();
  const auto add = [&](const char* key, const std::string& text) {
    if (!text.empty()) json[key] = text;
  };
  add("advice", status.advice());
  add("learning_advice", status.learning_advice());
  add("waiting_for", status.waiting_for());
  add("stop_reason", status.stop_reason());
  add("device", status.device());
  add("dashboard_url", status.dashboard_url());
  json["processes"] = Json::array();
  for (const v1::ProcessInfo& process : status.processes())
    json["processes"].push_back(ProcessToJson(process));
  return json;
}

}  // namespace greenroom
