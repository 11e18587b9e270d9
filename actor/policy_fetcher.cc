#include "actor/policy_fetcher.h"

#include "common/rpc/pieces.h"
#include "greenroom/v1/learner.grpc.pb.h"
#include "replay/client/shard_stream.h"

namespace greenroom {
namespace {

// Were it told at once, the learner might not know yet that the shard has died, and would send each
// of that shard's actors a copy of its own.
constexpr double kSecondsForLearnerToNotice = 1;

using FetchStream = ShardStream<v1::RelayedPolicy, v1::LearnerMessage, v1::Relay>;

absl::StatusOr<std::string> Fetch(const v1::RelayedPolicy& wanted, FetchStream& stream) {
  stream.Write(wanted);
  std::string policy;
  for (v1::LearnerMessage message; !message.policy_piece().last();) {
    if (!stream.Read(message)) return absl::UnavailableError(stream.Finish().message());
    policy += message.policy_piece().data();
  }
  if (DigestOf(policy) != wanted.digest()) return Failed("what it sent is not the learner's");
  return policy;
}

}  // namespace

void PolicyFetcher::Want(const v1::RelayedPolicy& policy) {
  const MutexLock lock(mutex_);
  wanted_ = policy;
  changed_.notify_one();
}

std::optional<v1::RelayedPolicy> PolicyFetcher::AwaitWanted(const std::stop_token& stop) {
  MutexLock lock(mutex_);
  changed_.wait(lock, stop, [&]() GR_REQUIRES(mutex_) { return wanted_.has_value(); });
  return std::exchange(wanted_, std::nullopt);
}

void PolicyFetcher::FetchAll(const std::stop_token& stop) {
  std::optional<FetchStream> stream;
  uint64_t boot = 0;  // Of its shard.
  while (const std::optional<v1::RelayedPolicy> wanted = AwaitWanted(stop)) {
    if (const std::optional<ShardDirectory::Shard> shard = shards_.Find(wanted->shard())) {
      if (std::exchange(boot, shard->boot) != shard->boot || !stream)
        stream.emplace(*shard, &v1::Relay::Stub::Fetch);
      absl::StatusOr<std::string> policy = Fetch(*wanted, *stream);
      if (policy.ok()) {
        on_policy_(*std::move(policy));
        continue;
      }
      stream.reset();
      const bool is_alive = Sleep(kSecondsForLearnerToNotice, shard->gone);
      LOG_IF_EVERY_N_SEC(WARNING, is_alive, 30)
          << "got no policy from the shard at " << shard->address.ToString() << ": "
          << policy.status().message();
    }
    MutexLock lock(mutex_);
    if (wanted_) continue;
    lock.Unlock();
    on_miss_(*wanted);
  }
}

}  // namespace greenroom
