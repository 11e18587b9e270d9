#pragma once

#include <condition_variable>
#include <list>

#include "common/os/mutex.h"
#include "greenroom/v1/group.grpc.pb.h"
#include "learner/group/hardware.h"
#include "learner/group/link.h"

namespace greenroom {

// Rank 0's ends of the followers' streams. It seats one group, which lasts until any of it is lost.
// Thread-safe.
class GroupService final : public v1::Group::Service {
 public:
  struct Follower {
    std::shared_ptr<Link> link;
    Hardware hardware;
    int64_t rank = 0;  // 0 while it has no seat.
  };

  // `interrupt` and `finish` are the learner's. The first is requested here too, when a follower
  // that has a seat is lost or wants to leave.
  GroupService(std::stop_source interrupt, const std::stop_token& finish)
      : interrupt_(std::move(interrupt)), stopping_(interrupt_.get_token(), finish) {}

  // Waits for `count` followers, and tells `waiting` now and then how many are here. Any more stay
  // as spares. Fails with kCancelled if the learner is to stop.
  absl::StatusOr<std::vector<Follower>> Seat(int64_t count,
                                             const std::function<void(int64_t)>& waiting);

  // Hangs up on every follower, and on any that comes later. A `cause` of kCancelled interrupts the
  // learner before this returns.
  void HangUpOnAll(const absl::Status& cause);

  grpc::Status Follow(grpc::ServerContext* context,
                      grpc::ServerReaderWriter<v1::GroupPiece, v1::GroupPiece>* stream) override;

 private:
  void Keep(Follower follower);
  void Interrupt(const Follower& follower, std::string_view why) GR_REQUIRES(mutex_);

  std::stop_source interrupt_;
  const EitherStop stopping_;
  Mutex mutex_;
  std::condition_variable_any arrived_;
  std::list<Follower> followers_ GR_GUARDED_BY(mutex_);  // In the order of their arrival.
  bool hung_up_ GR_GUARDED_BY(mutex_) = false;
};

}  // namespace greenroom
