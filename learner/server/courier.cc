#include "learner/server/courier.h"

#include "policy/file/policy_update.h"
#include "policy/module/module.h"

namespace greenroom {

void Courier::AddRecipient(MemberId id) {
  const MutexLock lock(mutex_);
  recipients_[id] = 0;
  if (base_) streams_.Send(id, *base_pieces_);
}

void Courier::AddShard(MemberId id, uint64_t boot) {
  const MutexLock lock(mutex_);
  relays_.push_back({id, boot});
}

void Courier::Remove(MemberId id) {
  const MutexLock lock(mutex_);
  recipients_.erase(id);
  const auto found = std::ranges::find(relays_, id, &Relay::id);
  if (found == relays_.end()) return;
  const std::deque<Shipment> lost = std::move(found->under_way);
  relays_.erase(found);
  for (const Shipment& shipment : lost) {
    for (const MemberId waiting : shipment.waiting) Deliver(waiting, {}, Relays());
  }
}

void Courier::Publish(std::shared_ptr<const PolicyFile> policy,
                      const std::vector<MemberId>& eager) {
  const bool is_base = !base_ && FindModule(policy->description.graph) != nullptr;
  auto base = is_base
                  ? CutIntoPieces(EncodePolicy(*policy), v1::LearnerMessage::kBasePieceFieldNumber)
                  : nullptr;
  MutexLock lock(mutex_);
  if (is_base) {
    base_ = policy;
    base_pieces_ = std::move(base);
    for (const auto& [id, serial] : recipients_) streams_.Send(id, *base_pieces_);
  }
  const bool relayed = Relays();
  // Wrapping a large one under the lock would hold up every member.
  const bool wraps_now = !recipients_.empty() && IsLarge(*policy);
  lock.Unlock();
  Parcel parcel = wraps_now ? Wrap(*policy, relayed) : Parcel();
  lock.Lock();
  policy_ = std::move(policy);
  parcel_ = std::move(parcel);
  ++serial_;
  copies_ = 0;
  // Where policies come far more often than an actor's chunks, it could not use them all.
  if (eager.size() > std::max(kMostServedDirectly, 2 * std::exchange(grants_, 0))) return;
  for (const MemberId id : eager) Deliver(id, {}, Relays());
}

void Courier::SendGrant(MemberId id, v1::LearnerMessage grant) {
  const MutexLock lock(mutex_);
  ++grants_;
  Deliver(id, std::move(grant), Relays());
}

void Courier::SendPolicy(MemberId id, const std::shared_ptr<const PolicyFile>& policy) {
  MutexLock lock(mutex_);
  if (policy == policy_) {
    Deliver(id, {}, /*relayed=*/false);
    return;
  }
  lock.Unlock();
  streams_.Offer(id, Wrap(*policy, /*relayed=*/false).pieces);
}

// Those who waited for a policy that the shard skipped get this newer one.
void Courier::OnHeld(MemberId shard, const v1::RelayedPolicy& held) {
  const MutexLock lock(mutex_);
  const auto relay = std::ranges::find(relays_, shard, &Relay::id);
  if (relay == relays_.end()) return;
  std::deque<Shipment>& under_way = relay->under_way;
  const auto arrived = std::ranges::find(under_way, held.digest(), &Shipment::digest);
  if (arrived == under_way.end()) return;  // Actors hear of no digest but the learner's own.
  relay->held = {arrived->serial, arrived->digest};
  for (; !under_way.empty() && under_way.front().serial <= relay->held.serial;
       under_way.pop_front()) {
    for (const MemberId id : under_way.front().waiting) {
      if (v1::LearnerMessage message; Tell(id, *relay, message)) streams_.Send(id, message);
    }
  }
}

// If the shard is still there, it may fail this actor again.
void Courier::OnMissed(MemberId id, const v1::RelayedPolicy& missed) {
  const MutexLock lock(mutex_);
  if (!recipients_.contains(id)) return;
  recipients_[id] = 0;
  Deliver(id, {}, Relays() && std::ranges::count(relays_, missed.shard(), &Relay::boot) == 0);
}

void Courier::Collect(MetricSink& sink) const {
  const MutexLock lock(mutex_);
  sink.Gauge("policy_copies_max", "The most copies that the learner has sent of one policy.",
             static_cast<double>(most_copies_), {});
}

Courier::Parcel Courier::Wrap(const PolicyFile& policy, bool relayed) const {
  std::string bytes = base_ ? EncodeUpdate(*base_, policy) : EncodePolicy(policy);
  std::string digest = relayed ? DigestOf(bytes) : "";
  return {CutIntoPieces(std::move(bytes)), std::move(digest)};
}

bool Courier::Relays() const {
  return recipients_.size() > kMostServedDirectly && !relays_.empty();
}

const Courier::Parcel& Courier::Newest(bool relayed) {
  if (parcel_.pieces == nullptr || (relayed && parcel_.digest.empty()))
    parcel_ = Wrap(*policy_, relayed);
  return parcel_;
}

void Courier::CountCopy() { most_copies_ = std::max(most_copies_, ++copies_); }

void Courier::Deliver(MemberId id, v1::LearnerMessage message, bool relayed) {
  std::shared_ptr<const PolicyPieces> pieces;
  if (const auto known = recipients_.find(id);
      known != recipients_.end() && known->second < serial_) {
    if (relayed) {
      Ship(id, message);
    } else {
      known->second = serial_;
      pieces = Newest(relayed).pieces;
      CountCopy();
    }
  }
  if (message.has_grant() || message.has_relayed()) {
    streams_.Send(id, message, std::move(pieces));
  } else if (pieces) {
    streams_.Offer(id, std::move(pieces));
  }
}

void Courier::Ship(MemberId id, v1::LearnerMessage& message) {
  Relay& relay = relays_[id % std::min(relays_.size(), kMostRelays)];
  if (relay.held.serial == serial_) {
    Tell(id, relay, message);
    return;
  }
  if (relay.under_way.empty() || relay.under_way.back().serial < serial_) {
    const Parcel& parcel = Newest(/*relayed=*/true);
    relay.under_way.push_back({serial_, parcel.digest});
    streams_.Offer(relay.id, parcel.pieces);
    CountCopy();
  }
  relay.under_way.back().waiting.push_back(id);
}

// False if the member has gone, or knows of a policy that is as new.
bool Courier::Tell(MemberId id, const Relay& relay, v1::LearnerMessage& message) {
  const auto known = recipients_.find(id);
  if (known == recipients_.end() || known->second >= relay.held.serial) return false;
  known->second = relay.held.serial;
  message.mutable_relayed()->set_digest(relay.held.digest);
  message.mutable_relayed()->set_shard(relay.boot);
  return true;
}

}  // namespace greenroom
