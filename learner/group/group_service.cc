#include "learner/group/group_service.h"

#include <thread>

#include "absl/log/log.h"

namespace greenroom {
namespace {

constexpr double kSecondsBetweenReports = 0.1;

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

void GroupService::HangUpOnAll(const absl::Status& cause) {
  const MutexLock lock(mutex_);
  for (const Follower& follower : followers_) {
    const absl::Status end = follower.link->status();
    if (follower.rank > 0 && absl::IsCancelled(end)) Interrupt(follower, end.message());
  }
  if (absl::IsCancelled(cause)) interrupt_.request_stop();
  hung_up_ = true;
  for (const Follower& follower : followers_) follower.link->Close(cause);
}

grpc::Status GroupService::Follow(
    grpc::ServerContext* context,
    grpc::ServerReaderWriter<v1::GroupPiece, v1::GroupPiece>* stream) {
  const auto link = std::make_shared<Link>();
  const std::jthread serving(
      [&] { link->Serve(Link::Stream::Of(*stream, *context), stopping_.token()); });
  if (const absl::StatusOr<GroupMessage> arrival = link->Receive(v1::GroupNote::ARRIVE);
      arrival.ok()) {
    const v1::GroupHardware& has = arrival->note.hardware();
    Keep({link, {has.host(), has.pid(), has.cores(), {has.gpus().begin(), has.gpus().end()}}});
  }
  link->Close(absl::CancelledError("has no place in the group"));
  return grpc::Status::CANCELLED;
}

// Returns when the follower is no longer wanted.
void GroupService::Keep(Follower follower) {
  Link& link = *follower.link;
  MutexLock lock(mutex_);
  if (hung_up_) return;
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
    HangUpOnAll(link.status());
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

}  // namespace greenroom
