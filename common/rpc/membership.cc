#include "common/rpc/membership.h"

#include "absl/log/log.h"

#include "common/core/release.h"
#include "common/os/clock.h"
#include "common/os/run_folder.h"

namespace greenroom {
namespace {

constexpr double kSecondsBeforeWarning = 10;
constexpr double kSecondsBetweenHeartbeats = 2;
constexpr double kSecondsBetweenLooks = 0.003;
constexpr double kDialsInASecond = 500;  // By all of a run's actors.
constexpr double kMostSecondsForACrowd = 10;

// Joins one learner and works until it goes. It remembers the run, so that no other run can claim
// it.
class Member {
 public:
  Member(const MemberFlags& flags, const v1::ProcessInfo& process, VitalsMeter::Probe probe)
      : flags_(flags), meter_(std::move(probe)) {
    hello_.set_release(kRelease);
    *hello_.mutable_process() = process;
  }

  double seconds_alone() const { return Now() - last_contact_; }

  // OK if the run has finished, and kUnavailable if another try makes sense.
  absl::Status Try(const std::stop_token& stop, const MemberWork& work) {
    if (NamesFolder(flags_.learner) && RunFolder(flags_.learner).IsFinished())
      return absl::OkStatus();
    GR_ASSIGN_OR_RETURN(const Address address, LocateLearner(flags_.learner));
    GR_RETURN_IF_ERROR(CheckOwner(address));
    Connection connection(address, hello_, stop, flags_.credentials, &meter_);
    absl::Status worked;
    v1::LearnerMessage first;
    if (connection.Read(first) && first.has_welcome()) {
      GR_RETURN_IF_ERROR(CheckOwner(address));  // It may have begun to listen only just now.
      LOG(INFO) << "joined run " << first.welcome().run_id() << " at " << address.ToString();
      hello_.set_run_id(first.welcome().run_id());
      worked = work(connection, first.welcome());
      last_contact_ = Now();
      backoff_ = {};
      actors_ = std::max(actors_, connection.actors());
    }
    absl::Status end = connection.Finish();
    if (!worked.ok() && !absl::IsCancelled(worked)) return worked;
    if (absl::IsFailedPrecondition(end))
      return Invalid("the learner refused this process: ", end.message());
    if (absl::IsUnimplemented(end)) return Invalid(address.ToString(), " is not a learner");
    if (absl::IsResourceExhausted(end)) last_contact_ = Now();  // A spare, which waits its turn.
    if (end.ok()) return end;
    // Credentials that have worked stay good, so it is the server that has changed, for now.
    absl::Status blamed = BlameCredentials(end, address, flags_.credentials);
    if (absl::IsInvalidArgument(blamed) && hello_.run_id().empty()) return blamed;
    return absl::UnavailableError(
        (hello_.run_id().empty() || flags_.credentials ? blamed : end).message());
  }

  // Returns false, early, if `stop` is requested.
  bool Pause(const std::stop_token& stop) {
    // A crowd that dialled at once, again and again, would keep the next learner from starting.
    const double share =
        std::min(static_cast<double>(actors_) / kDialsInASecond, kMostSecondsForACrowd);
    const double seconds = std::max(backoff_.NextSeconds(), random_.Uniform(0, 2 * share));
    const absl::StatusOr<Address> address = Address::Parse(flags_.learner);
    if (!address.ok() || !address->is_unix() || Disk().Exists(address->path) ||
        seconds_alone() > kSecondsBeforeWarning) {
      return Sleep(seconds, stop);
    }
    // A learner is starting beside us. Looking for its socket costs far less than dialling it.
    const double end = Now() + seconds;
    while (Sleep(kSecondsBetweenLooks, stop) && Now() < end) {
      if (!Disk().Exists(address->path)) continue;
      backoff_ = {};
      break;
    }
    return !stop.stop_requested();
  }

 private:
  // A learner tells its actors what code to run.
  absl::Status CheckOwner(const Address& address) const {
    const bool verified = flags_.credentials && !address.is_unix();
    if (verified || flags_.insecure) return absl::OkStatus();
    if (address.IsLocal()) return CheckListenerIsOurs(address);
    return Invalid("nothing shows that the learner at ", address.ToString(),
                   " is yours, and it says what code to run; give the run's --credentials, or on a "
                   "network that you trust, --insecure");
  }

  const MemberFlags& flags_;
  VitalsMeter meter_;
  v1::Hello hello_;
  double last_contact_ = Now();
  Backoff backoff_;
  int64_t actors_ = 0;  // The most that the run has been known to have.
  Random random_{UniqueId()};
};

}  // namespace

Connection::Connection(const Address& learner, const v1::Hello& hello, const std::stop_token& stop,
                       const SharedCredentials& credentials, VitalsMeter* meter)
    : on_stop_(stop, [this] { End(); }),
      context_(cancel_.get_token()),
      channel_(Connect(learner, credentials, kLearnerName)),
      stub_(v1::Learner::NewStub(channel_)),
      stream_(stub_->Join(context_.get())) {
  v1::MemberMessage message;
  *message.mutable_hello() = hello;
  Send(message);
  heartbeat_sender_ = std::jthread([this, meter] {
    // The first few show a slow simulator's steps before it has made a chunk.
    for (int sent = 0; Sleep(kSecondsBetweenHeartbeats / (sent < 8 ? 4 : 1), ended()); ++sent) {
      v1::MemberMessage beat;
      v1::Heartbeat& heartbeat = *beat.mutable_heartbeat();
      if (meter != nullptr) *heartbeat.mutable_vitals() = meter->Read();
      Send(beat);
    }
  });
}

bool Connection::Read(v1::LearnerMessage& message) {
  if (!stream_->Read(&message)) {
    ended_.request_stop();
    return false;
  }
  if (message.has_grant()) actors_ = message.grant().actors();
  run_finished_ = message.has_finished();
  if (run_finished_) End();
  return !run_finished_;
}

// Cancelling a stream that the learner has closed could hide its reason.
void Connection::End() {
  if (ended_.request_stop()) cancel_.request_stop();
}

void Connection::Send(const v1::MemberMessage& message) {
  const MutexLock lock(send_mutex_);
  if (!leaving_) stream_->Write(message);  // Read sees any failure.
}

void Connection::Leave() {
  v1::MemberMessage message;
  message.mutable_farewell();
  const MutexLock lock(send_mutex_);
  if (!std::exchange(leaving_, true)) stream_->WriteLast(message, {});
}

absl::Status Connection::Finish() {
  End();
  heartbeat_sender_.join();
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
                       const std::stop_token& stop, const MemberWork& work,
                       VitalsMeter::Probe probe) {
  Member member(flags, process, std::move(probe));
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
  if (flags.stay) Await(stop);
  return absl::OkStatus();
}

}  // namespace greenroom
