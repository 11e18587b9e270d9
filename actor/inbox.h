#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "common/os/mutex.h"
#include "policy/acting/policy.h"

namespace greenroom {

// What the learner has pushed to an actor. One thread fills it while the actor's takes from it.
// Every wait fails with kCancelled once `stop` is requested.
class Inbox final : public PolicySource {
 public:
  explicit Inbox(std::stop_token stop) : stop_(std::move(stop)) {}

  void Put(ChunkPlan plan);
  void Put(Grant grant);
  // Only the newest whole policy is kept, and only one that is asked for is decoded.
  void PutPolicyPiece(std::string_view piece, bool last);
  // From any thread. It may have been overtaken by one from the learner itself.
  void PutRelayedPolicy(std::string bytes);
  // Of the policy that all others are updates of. Its last piece comes before the first grant.
  void PutBasePiece(std::string_view piece);
  // Of the opponent that the next grant names.
  void PutOpponentPiece(std::string_view piece) { arriving_opponent_ += piece; }

  absl::StatusOr<ChunkPlan> AwaitPlan();
  absl::StatusOr<Grant> AwaitGrant();
  absl::StatusOr<std::shared_ptr<const PolicyFile>> Newest(PolicyVersion oldest) override;
  absl::StatusOr<std::shared_ptr<const PolicyFile>> Opponent(int64_t number) override;

 private:
  absl::StatusOr<PolicyFile> Decode(std::string_view bytes, std::string_view base);

  const std::stop_token stop_;
  std::string arriving_;  // The filling thread's own, as are the next two.
  std::string arriving_opponent_;
  std::shared_ptr<const LiveSettings> settings_;  // The last that a grant brought.
  std::shared_ptr<const PolicyFile> policy_;      // The actor's own, as is the next.
  std::optional<PolicyFile> base_;

  Mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<ChunkPlan> plan_ GR_GUARDED_BY(mutex_);
  std::deque<Grant> grants_ GR_GUARDED_BY(mutex_);
  std::optional<std::string> policy_bytes_ GR_GUARDED_BY(mutex_);
  std::optional<std::string> relayed_bytes_ GR_GUARDED_BY(mutex_);
  std::string base_bytes_ GR_GUARDED_BY(mutex_);
  std::map<int64_t, std::string> opponents_ GR_GUARDED_BY(mutex_);  // By number.
};

}  // namespace greenroom
