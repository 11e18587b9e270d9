#include "cli/status/learner_client.h"

#include "common/os/clock.h"
#include "common/rpc/membership.h"

namespace greenroom {

template <typename Request, typename Response>
absl::StatusOr<Response> LearnerClient::Call(
    grpc::Status (v1::Learner::Stub::*method)(grpc::ClientContext*, const Request&, Response*),
    double timeout_seconds, const Request& request) {
  if (stub_ == nullptr) {
    GR_ASSIGN_OR_RETURN(address_, LocateLearner(learner_));
    stub_ = v1::Learner::NewStub(Connect(address_, credentials_, kLearnerName));
  }
  grpc::ClientContext context;
  context.set_deadline(Deadline(timeout_seconds));
  Response response;
  absl::Status status = FromGrpc(std::invoke(method, *stub_, &context, request, &response));
  if (status.ok()) return response;
  if (absl::IsInvalidArgument(status)) return status;  // That is an answer.
  stub_ = nullptr;
  // A folder's address may be a dead learner's, whose port anyone may have taken since.
  if (!credentials_ && !NamesFolder(learner_)) GR_RETURN_IF_ERROR(CheckListenerIsOurs(address_));
  return Within("no answer from a learner at " + learner_,
                BlameCredentials(status, address_, credentials_));
}

absl::StatusOr<v1::RunStatus> LearnerClient::GetStatus(double timeout_seconds) {
  return Call(&v1::Learner::Stub::GetStatus, timeout_seconds);
}

absl::Status LearnerClient::Stop(double timeout_seconds) {
  return Call(&v1::Learner::Stub::Stop, timeout_seconds).status();
}

absl::StatusOr<Json> LearnerClient::Set(const std::vector<std::string>& assignments,
                                        double timeout_seconds) {
  v1::SetRequest request;
  request.mutable_assignments()->Assign(assignments.begin(), assignments.end());
  GR_ASSIGN_OR_RETURN(const v1::SetResponse response,
                      Call(&v1::Learner::Stub::Set, timeout_seconds, request));
  return ParseJson(response.changes_json());
}

absl::StatusOr<v1::RunStatus> FindStatus(const std::string& run,
                                         const SharedCredentials& credentials,
                                         double timeout_seconds) {
  const double start = Now();
  absl::StatusOr<v1::RunStatus> status = LearnerClient(run, credentials).GetStatus(timeout_seconds);
  const bool late = absl::IsDeadlineExceeded(status.status());
  if (!(late || absl::IsUnavailable(status.status())) || !NamesFolder(run)) return status;
  // A learner that is gone refuses the connection at once.
  const bool silent = late || Now() - start >= 1;
  status = ReadStoredStatus(RunFolder(run));
  if (status.ok() && silent && status->state() == "stopped") status->set_state("not answering");
  return status;
}

}  // namespace greenroom
