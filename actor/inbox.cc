#include "actor/inbox.h"

#include <array>
#include <utility>

#include "policy/file/policy_update.h"

namespace greenroom {
namespace {

absl::Status Stopped() { return absl::CancelledError("stopped"); }

}  // namespace

void Inbox::Put(ChunkPlan plan) {
  const MutexLock lock(mutex_);
  plan_ = std::move(plan);
  changed_.notify_all();
}

void Inbox::Put(Grant grant) {
  const MutexLock lock(mutex_);
  if (!arriving_opponent_.empty())
    opponents_[grant.pairing.opponent] = std::exchange(arriving_opponent_, {});
  if (grant.settings) settings_ = grant.settings;
  grant.settings = settings_;
  grants_.push_back(std::move(grant));
  changed_.notify_all();
}

void Inbox::PutPolicyPiece(std::string_view piece, bool last) {
  arriving_ += piece;
  if (!last) return;
  const MutexLock lock(mutex_);
  policy_bytes_ = std::exchange(arriving_, {});
  changed_.notify_all();
}

void Inbox::PutRelayedPolicy(std::string bytes) {
  const MutexLock lock(mutex_);
  relayed_bytes_ = std::move(bytes);
  changed_.notify_all();
}

void Inbox::PutBasePiece(std::string_view piece) {
  const MutexLock lock(mutex_);
  base_bytes_ += piece;
}

absl::StatusOr<ChunkPlan> Inbox::AwaitPlan() {
  MutexLock lock(mutex_);
  changed_.wait(lock, stop_, [&]() GR_REQUIRES(mutex_) { return plan_.has_value(); });
  if (!plan_) return Stopped();
  return *plan_;
}

absl::StatusOr<Grant> Inbox::AwaitGrant() {
  MutexLock lock(mutex_);
  if (!changed_.wait(lock, stop_, [&]() GR_REQUIRES(mutex_) { return !grants_.empty(); }))
    return Stopped();
  Grant grant = std::move(grants_.front());
  grants_.pop_front();
  opponents_.erase(opponents_.begin(), opponents_.lower_bound(grant.pairing.oldest));
  return grant;
}

absl::StatusOr<std::shared_ptr<const PolicyFile>> Inbox::Newest(PolicyVersion oldest) {
  const auto will_do = [&] { return policy_ != nullptr && policy_->version >= oldest; };
  do {
    MutexLock lock(mutex_);
    if (!changed_.wait(lock, stop_, [&]() GR_REQUIRES(mutex_) {
          return policy_bytes_ || relayed_bytes_ || will_do();
        }))
      return Stopped();
    const std::array arrivals = {std::exchange(policy_bytes_, {}),
                                 std::exchange(relayed_bytes_, {})};
    std::string base = std::exchange(base_bytes_, {});
    lock.Unlock();
    for (const std::optional<std::string>& bytes : arrivals) {
      if (!bytes) continue;
      GR_ASSIGN_OR_RETURN(PolicyFile file,
                          Within("the learner's policy", Decode(*bytes, std::exchange(base, {}))));
      if (policy_ == nullptr || file.version >= policy_->version)
        policy_ = std::make_shared<const PolicyFile>(std::move(file));
    }
  } while (!will_do());
  return policy_;
}

absl::StatusOr<std::shared_ptr<const PolicyFile>> Inbox::Opponent(int64_t number) {
  MutexLock lock(mutex_);
  const std::string bytes = opponents_[number];
  lock.Unlock();
  GR_ASSIGN_OR_RETURN(PolicyFile file, Within("the learner's opponent", DecodePolicy(bytes)));
  return std::make_shared<const PolicyFile>(std::move(file));
}

absl::StatusOr<PolicyFile> Inbox::Decode(std::string_view bytes, std::string_view base) {
  if (!base.empty()) {
    GR_ASSIGN_OR_RETURN(base_, DecodePolicy(base));
  }
  return base_ ? DecodeUpdate(*base_, bytes) : DecodePolicy(bytes);
}

}  // namespace greenroom
