#include "cli/learner_client.h"

#include "absl/strings/str_format.h"

#include "common/core/clock.h"
#include "common/core/json.h"
#include "common/core/text.h"
#include "common/rpc/membership.h"

namespace greenroom {
namespace {

std::string FormatReturn(double value) {
  return absl::StrFormat("%.*f", std::abs(value) < 10 ? 3 : 1, value);
}

// The summary, or after a crash the last whole line of metrics.
Json LastWord(const RunFolder& folder) {
  constexpr size_t kMaxBytes = size_t{1} << 30;
  if (auto summary = ParseJson(folder.files().Read(folder.summary(), kMaxBytes).value_or(""));
      summary.ok()) {
    return *std::move(summary);
  }
  const std::string metrics = folder.files().Read(folder.metrics(), kMaxBytes).value_or("");
  const std::string_view whole = std::string_view(metrics).substr(0, metrics.rfind('\n'));
  return ParseJson(whole.substr(whole.rfind('\n') + 1)).value_or(Json::object());
}

}  // namespace

template <typename Request, typename Response>
absl::StatusOr<Response> LearnerClient::Call(
    grpc::Status (v1::Learner::Stub::*method)(grpc::ClientContext*, const Request&, Response*),
    double timeout_seconds) {
  if (stub_ == nullptr) {
    GR_ASSIGN_OR_RETURN(const Address address, LocateLearner(learner_));
    stub_ = v1::Learner::NewStub(Connect(address));
  }
  grpc::ClientContext context;
  context.set_deadline(
      std::chrono::system_clock::now() +
      std::chrono::duration_cast<std::chrono::milliseconds>(Seconds(timeout_seconds)));
  Response response;
  const absl::Status status = FromGrpc(std::invoke(method, *stub_, &context, Request(), &response));
  if (status.ok()) return response;
  stub_ = nullptr;
  return Within("no answer from a learner at " + learner_, status);
}

absl::StatusOr<v1::RunStatus> LearnerClient::GetStatus(double timeout_seconds) {
  return Call(&v1::Learner::Stub::GetStatus, timeout_seconds);
}

absl::Status LearnerClient::Stop(double timeout_seconds) {
  return Call(&v1::Learner::Stub::Stop, timeout_seconds).status();
}

absl::StatusOr<StoredStatus> ReadStoredStatus(const RunFolder& folder) {
  GR_RETURN_IF_ERROR(folder.Check());
  StoredStatus stored;
  v1::RunStatus& status = stored.status;
  status.set_state(folder.IsFinished() ? "finished" : "stopped");
  status.set_bottleneck("none");
  try {
    const Json json = LastWord(folder);
    status.set_env_steps(json.value("env_steps", int64_t{0}));
    status.set_discarded_steps(json.value("discarded_steps", int64_t{0}));
    status.set_updates(json.value("updates", int64_t{0}));
    status.set_episodes(json.value("episodes", int64_t{0}));
    status.set_train_seconds(json.value("train_seconds", 0.0));
    if (json.contains("mean_return")) status.set_mean_return(json.at("mean_return"));
    if (json.contains("eval_return")) status.set_eval_return(json.at("eval_return"));
    stored.stop_reason = json.value("stop_reason", "");
  } catch (const Json::exception& error) {
    return Damaged(folder.summary().string(), ": ", error.what());
  }
  return stored;
}

std::string Describe(const v1::RunStatus& status) {
  std::string text = FormatCount(status.env_steps()) + " steps";
  if (status.steps_per_second() >= 10) {
    absl::StrAppend(&text, "  ", FormatCount(std::llround(status.steps_per_second())), " steps/s");
  } else if (status.steps_per_second() > 0) {
    absl::StrAppendFormat(&text, "  %.2g steps/s", status.steps_per_second());
  }
  if (status.has_mean_return()) {
    absl::StrAppend(&text, "  return ", FormatReturn(status.mean_return()));
  }
  if (status.has_eval_return()) {
    absl::StrAppend(&text, "  eval ", FormatReturn(status.eval_return()));
  }
  if (status.has_seconds_left())
    absl::StrAppend(&text, "  ", FormatDuration(status.seconds_left()), " left");
  if (!status.waiting_for().empty()) absl::StrAppend(&text, "  waiting for ", status.waiting_for());
  return text;
}

}  // namespace greenroom
