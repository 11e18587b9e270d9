#include "common/rpc/membership.h"

#include "absl/log/log.h"

#include "common/core/clock.h"
#include "common/core/run_folder.h"

namespace greenroom {
namespace {

constexpr double kSecondsBeforeWarning = 10;
constexpr double kSecondsBetweenHeartbeats = 2;

// Joins one learner and works until it goes. It remembers the run, so that no other run can claim
// it.
class Member {
 public:
  Member(const MemberFlags& flags, const v1::ProcessInfo& process) : flags_(flags) {
    hello_.set_protocol(kProtocolVersion);
    *hello_.mutable_process() = process;
  }

  double seconds_alone() const { return Now() - last_contact_; }

  // OK if the run has finished, and kUnavailable if another try makes sense.
  absl::Status Try(const std::stop_token& stop, const MemberWork& work) {
    if (NamesFolder(flags_.learner) && RunFolder(flags_.learner).IsFinished())
      return absl::OkStatus();
    GR_ASSIGN_OR_RETURN(const Address address, LocateLearner(flags_.learner));
    Connection connection(address, hello_, stop);
    absl::Status worked;
    v1::LearnerMessage first;
    if (connection.Read(first) && first.has_welcome()) {
      LOG(INFO) << "joined run " << first.welcome().run_id() << " at " << address.ToString();
      hello_.set_run_id(first.welcome().run_id());
      worked = work(connection, first.welcome());
      last_contact_ = Now();
      backoff_ = {};
    }
    const absl::Status end = connection.Finish();
    if (!worked.ok() && !absl::IsCancelled(worked)) return worked;
    if (absl::IsFailedPrecondition(end))
      return Invalid("the learner refused this process: ", end.message());
    if (absl::IsUnimplemented(end)) return Invalid(address.ToString(), " is not a learner");
    if (absl::IsResourceExhausted(end)) last_contact_ = Now();  // A spare, which waits its turn.
    return end.ok() ? end : absl::UnavailableError(end.message());
  }

  bool Pause(const std::stop_token& stop) { return backoff_.Wait(stop); }

 private:
  const MemberFlags& flags_;
  v1::Hello hello_;
  double last_contact_ = Now();
  Backoff backoff_;
};

}  // namespace

Connection::Connection(const Address& learner, const v1::Hello& hello, const std::stop_token& stop)
    : on_stop_(stop, [this] { End(); }),
      context_(cancel_.get_token()),
      stub_(v1::Learner::NewStub(Connect(learner))),
      stream_(stub_->Join(context_.get())) {
  v1::MemberMessage message;
  *message.mutable_hello() = hello;
  Send(message);
  message.mutable_heartbeat();
  heart_ = std::jthread([this, message] {
    while (Sleep(kSecondsBetweenHeartbeats, ended())) Send(message);
  });
}

bool Connection::Read(v1::LearnerMessage& message) {
  if (!stream_->Read(&message)) {
    ended_.request_stop();
    return false;
  }
  run_finished_ = message.has_finished();
  if (run_finished_) End();
  return !run_finished_;
}

// Cancelling a stream that the learner has closed could hide its reason.
void Connection::End() {
  if (ended_.request_stop()) cancel_.request_stop();
}

void Connection::Send(const v1::MemberMessage& message) {
  const std::lock_guard lock(send_mutex_);
  stream_->Write(message);  // Read sees any failure.
}

absl::Status Connection::Finish() {
  End();
  heart_.join();
  const absl::Status status = FromGrpc(stream_->Finish());
  if (run_finished_) return absl::OkStatus();
  return status.ok() ? absl::UnavailableError("the learner hung up") : status;
}

bool NamesFolder(const std::string& learner) {
  return Disk().Exists(learner) || (!learner.starts_with("unix:") && !Address::Parse(learner).ok());
}

absl::StatusOr<Address> LocateLearner(const std::string& learner) {
  if (!NamesFolder(learner)) return Address::Parse(learner);
  const std::optional<std::string> address = RunFolder(learner).ReadAddress();
  if (!address) return absl::UnavailableError("no learner is running in that folder");
  return Address::Parse(*address);
}

absl::Status RunMember(const MemberFlags& flags, const v1::ProcessInfo& process,
                       const std::stop_token& stop, const MemberWork& work) {
  Member member(flags, process);
  for (absl::Status status; !(status = member.Try(stop, work)).ok();) {
    if (!absl::IsUnavailable(status)) return status;
    if (!member.Pause(stop)) return absl::OkStatus();
    if (flags.patience_seconds > 0 && member.seconds_alone() > flags.patience_seconds) {
      return Failed("no learner at ", flags.learner, " for ", flags.patience_seconds,
                    " s: ", status.message());
    }
    if (member.seconds_alone() > kSecondsBeforeWarning) {
      LOG_EVERY_N_SEC(WARNING, 30)
          << "waiting for the learner at " << flags.learner << ": " << status.message();
    } else {
      LOG_EVERY_N_SEC(INFO, 30) << "waiting for the learner at " << flags.learner << ": "
                                << status.message();
    }
  }
  LOG(INFO) << "the run has finished";
  while (flags.stay && Sleep(3600, stop)) {
  }
  return absl::OkStatus();
}

}  // namespace greenroom
