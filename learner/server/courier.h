#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/monitoring/metrics.h"
#include "learner/server/member_streams.h"
#include "policy/file/policy_file.h"

namespace greenroom {

// Gets the newest policy to the members that run it. A few get it from the learner. Once they are
// more, a copy goes to each shard, and an actor is told the digest and which shard holds it.
// Thread-safe.
class Courier {
 public:
  static constexpr size_t kMostServedDirectly = 12;
  static constexpr size_t kMostRelays = 15;

  explicit Courier(MemberStreams& streams) : streams_(streams) {}

  void AddRecipient(MemberId id);
  void AddShard(MemberId id, uint64_t boot);
  void Remove(MemberId id);

  // From one thread. The `eager` get it now, if that is affordable, and the others with a grant.
  void Publish(std::shared_ptr<const PolicyFile> policy, const std::vector<MemberId>& eager);

  // Sends a grant, and if the member is a recipient, the newest policy with it.
  void SendGrant(MemberId id, v1::LearnerMessage grant);
  // From the publishing thread. It goes directly, whichever it is.
  void SendPolicy(MemberId id, const std::shared_ptr<const PolicyFile>& policy);

  void OnHeld(MemberId shard, const v1::RelayedPolicy& held);
  void OnMissed(MemberId id, const v1::RelayedPolicy& missed);

  void Collect(MetricSink& sink) const;

 private:
  struct Parcel {
    std::shared_ptr<const PolicyPieces> pieces;
    std::string digest;  // Only if it may be relayed.
  };
  // A policy that a shard has been offered, and who waits to hear that it is there.
  struct Shipment {
    int64_t serial = 0;
    std::string digest;
    std::vector<MemberId> waiting;
  };
  struct Relay {
    MemberId id = 0;
    uint64_t boot = 0;
    Shipment held;
    std::deque<Shipment> under_way;  // Oldest first. It may skip some.
  };

  Parcel Wrap(const PolicyFile& policy, bool relayed) const;
  bool Relays() const GR_REQUIRES(mutex_);
  const Parcel& Newest(bool relayed) GR_REQUIRES(mutex_);
  void CountCopy() GR_REQUIRES(mutex_);
  // Sends `message`, unless it stays empty, and sees that the recipient gets the newest policy.
  void Deliver(MemberId id, v1::LearnerMessage message, bool relayed) GR_REQUIRES(mutex_);
  void Ship(MemberId id, v1::LearnerMessage& message) GR_REQUIRES(mutex_);
  bool Tell(MemberId id, const Relay& relay, v1::LearnerMessage& message) GR_REQUIRES(mutex_);

  MemberStreams& streams_;
  mutable Mutex mutex_;
  // The serial of the last policy that each has been sent, or told of.
  std::map<MemberId, int64_t> recipients_ GR_GUARDED_BY(mutex_);
  std::vector<Relay> relays_ GR_GUARDED_BY(mutex_);
  std::shared_ptr<const PolicyFile> policy_ GR_GUARDED_BY(mutex_);
  int64_t serial_ GR_GUARDED_BY(mutex_) = 0;
  Parcel parcel_ GR_GUARDED_BY(mutex_);  // Of that policy, once some member has needed it.
  // Since it was published:
  size_t grants_ GR_GUARDED_BY(mutex_) = 0;
  int64_t copies_ GR_GUARDED_BY(mutex_) = 0;
  int64_t most_copies_ GR_GUARDED_BY(mutex_) = 0;
  // With a module, the first policy. Only Publish sets them, and so it reads them without the lock.
  std::shared_ptr<const PolicyFile> base_;
  std::shared_ptr<const PolicyPieces> base_pieces_;
};

// It takes a while to arrive.
inline bool IsLarge(const PolicyFile& policy) { return ByteCount(policy.weights) > 256 << 10; }

}  // namespace greenroom
