// `greenroom status`, `stop` and `health`.
#include <future>
#include <iostream>

#include "absl/strings/str_format.h"
#include "grpcpp/generic/generic_stub.h"

#include "cli/commands/commands.h"
#include "cli/program/role_flags.h"
#include "cli/status/learner_client.h"
#include "common/os/clock.h"
#include "common/os/save_failure.h"

namespace greenroom {
namespace {

constexpr double kTimeoutSeconds = 5;

}  // namespace

absl::Status ShowStatus(const Arguments& arguments) {
  GR_ASSIGN_OR_RETURN(const auto credentials,
                      CredentialsOf(arguments, Credentials::Holder::kClient, arguments.target));
  const absl::StatusOr<v1::RunStatus> status =
      FindStatus(arguments.target, credentials, kTimeoutSeconds);
  GR_RETURN_IF_ERROR(status.status());
  if (arguments.json) {
    std::cout << DumpJson(ToJson(*status)) << "\n";
    return absl::OkStatus();
  }
  std::cout << status->state() << ": " << Describe(*status) << "\n";
  for (const std::string& error : status->save_errors()) std::cout << error << "\n";
  if (status->save_errors().empty() && status->failed_saves() > 0)
    std::cout << "Saves that failed: " << status->failed_saves() << ". The latest succeeded.\n";
  if (status->state() == "running") {
    std::cout << "bottleneck: " << status->bottleneck() << "\n";
    if (!status->advice().empty()) std::cout << status->advice() << "\n";
    if (!status->learning_advice().empty()) std::cout << status->learning_advice() << "\n";
  }
  if (!status->dashboard_url().empty())
    std::cout << "Dashboard: " << status->dashboard_url() << "\n";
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
  GR_ASSIGN_OR_RETURN(const auto credentials,
                      CredentialsOf(arguments, Credentials::Holder::kClient, arguments.target));
  LearnerClient learner(arguments.target, credentials);
  GR_RETURN_IF_ERROR(learner.Stop(kTimeoutSeconds));
  // The learner answers until it has saved.
  for (auto status = learner.GetStatus(kTimeoutSeconds);
       status.ok() && status->state() == "running"; status = learner.GetStatus(kTimeoutSeconds)) {
    if (!Sleep(0.05, stop)) return absl::OkStatus();
  }
  if (NamesFolder(arguments.target)) {
    if (const auto error = LastSaveFailure(Disk(), arguments.target))
      return Failed("the run has stopped, but ", *error);
  }
  std::cout << "The run has stopped.\n";
  return absl::OkStatus();
}

// gRPC ships no client for its health service. An empty request asks about the whole server.
absl::Status Health(const Arguments& arguments) {
  constexpr std::string_view kServing = "\x08\x01";
  GR_ASSIGN_OR_RETURN(const Address address, Address::Parse(arguments.target));
  GR_ASSIGN_OR_RETURN(const auto credentials,
                      CredentialsOf(arguments, Credentials::Holder::kClient));
  grpc::ClientContext context;
  context.set_deadline(Deadline(kTimeoutSeconds));
  const grpc::Slice nothing;
  const grpc::ByteBuffer request(&nothing, 1);
  grpc::ByteBuffer response;
  std::promise<grpc::Status> done;
  grpc::GenericStub stub(Connect(address, credentials));
  stub.UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &request, &response,
                 [&](const grpc::Status& status) { done.set_value(status); });
  GR_RETURN_IF_ERROR(
      Within("no answer from " + arguments.target,
             BlameCredentials(FromGrpc(done.get_future().get()), address, credentials)));
  grpc::Slice answer;
  if (!response.DumpToSingleSlice(&answer).ok() || !std::ranges::equal(answer, kServing)) {
    return Failed(arguments.target, " is not serving");
  }
  std::cout << "serving\n";
  return absl::OkStatus();
}

}  // namespace greenroom
