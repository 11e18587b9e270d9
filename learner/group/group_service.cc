#include "learner/group/group_service.h"

#include <thread>

#include "absl/log/log.h"

namespace greenroom {
namespace {

constexpr double kSecondsBetweenReports = 0.1;

void Await(const std::stop_token& token) {
  while (Sleep(3600, token)) {
  }
}

template <typename Stream, typename Context>
Link::Wire WireOf(Stream& stream, Context& context) {
  return {[&](v1::GroupPiece& piece) { return stream.Read(&piece); },
          [&](const v1::GroupPiece& piece) { return stream.Write(piece); },
          [&] { context.TryCancel(); }};
}

}  // namespace

absl::StatusOr<std::vector<GroupService::Follower>> GroupService::Seat(
    int64_t count, const std::function<void(int64_t)>& waiting) {
  MutexLock lock(mutex_);
  while (!arrived_.wait_for(lock, stopping_.token(), Seconds(kSecondsBetweenReports),
                            [&]()
                                GR_REQUIRES(mutex_) { return std::ssize(followers_) >= count; })) {
    if (stopping_.token().stop_requested()) return absl::CancelledError("stopped");
    waiting(std::ssize(followers_));
  }
  std::vector<Follower> seated;
  for (auto next = followers_.begin(); std::ssize(seated) < count; ++next) {
    next->rank = std::ssize(seated) + 1;
    seated.push_back(*next);
  }
  return seated;
}

void GroupService::Disband(const absl::Status& cause) {
  const MutexLock lock(mutex_);
  for (const Follower& follower : followers_) {
    const absl::Status end = follower.link->status();
    if (follower.rank > 0 && absl::IsCancelled(end)) Interrupt(follower, end.message());
  }
  if (absl::IsCancelled(cause)) interrupt_.request_stop();
  disbanded_ = true;
  for (const Follower& follower : followers_) follower.link->Close(cause);
}

grpc::Status GroupService::Follow(
    grpc::ServerContext* context,
    grpc::ServerReaderWriter<v1::GroupPiece, v1::GroupPiece>* stream) {
  const auto link = std::make_shared<Link>();
  const std::jthread carrier([&] { link->Carry(WireOf(*stream, *context), stopping_.token()); });
  if (const absl::StatusOr<GroupMessage> arrival = link->Receive(v1::GroupNote::ARRIVE);
      arrival.ok()) {
    const v1::GroupHardware& has = arrival->note.hardware();
    Host({link, {has.host(), has.pid(), has.cores(), {has.gpus().begin(), has.gpus().end()}}});
  }
  link->Close(absl::CancelledError("has no place in the group"));
  return grpc::Status::CANCELLED;
}

// Returns when the follower is no longer wanted.
void GroupService::Host(Follower follower) {
  Link& link = *follower.link;
  MutexLock lock(mutex_);
  if (disbanded_) return;
  const auto own = followers_.insert(followers_.end(), std::move(follower));
  arrived_.notify_all();
  lock.Unlock();

  Await(EitherStop(link.ended(), link.leaving()).token());
  lock.Lock();
  if (own->rank > 0) {
    // One that leaves by choice sees the batch out, so that rank 0 can save.
    if (link.status().ok()) Interrupt(*own, "is leaving");
    lock.Unlock();
    Await(link.ended());
    Disband(link.status());
    lock.Lock();
  }
  followers_.erase(own);
}

void GroupService::Interrupt(const Follower& follower, std::string_view why) {
  LOG_IF(WARNING, !stopping_.token().stop_requested())
      << "learner " << follower.rank << " (" << follower.hardware.Name() << ") " << why
      << "; the group starts again from a checkpoint";
  interrupt_.request_stop();
}

void CarryToLobby(Link& link, const std::shared_ptr<grpc::Channel>& channel,
                  const std::stop_token& hurry) {
  grpc::ClientContext context;
  const auto stub = v1::Group::NewStub(channel);
  const auto stream = stub->Follow(&context);
  link.Carry(WireOf(*stream, context), hurry);
  stream->Finish();
}

GroupMessage Arrival(const Hardware& hardware) {
  GroupMessage message(v1::GroupNote::ARRIVE);
  v1::GroupHardware& has = *message.note.mutable_hardware();
  has.set_host(hardware.host);
  has.set_pid(hardware.pid);
  has.set_cores(hardware.cores);
  has.mutable_gpus()->Assign(hardware.gpus.begin(), hardware.gpus.end());
  return message;
}

}  // namespace greenroom
