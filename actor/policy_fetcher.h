#pragma once

#include <condition_variable>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "common/os/mutex.h"
#include "greenroom/v1/learner.pb.h"
#include "replay/client/shard_directory.h"

namespace greenroom {

// Fetches the policies that the learner names from the shards that relay them. It takes only what
// has the learner's digest, so a shard cannot forge one.
class PolicyFetcher {
 public:
  // Both are called on the fetcher's thread.
  using OnPolicy = std::function<void(std::string policy)>;
  using OnMiss = std::function<void(const v1::RelayedPolicy& wanted)>;

  // `shards` must outlive it, and be closed before it is destroyed.
  PolicyFetcher(const ShardDirectory& shards, OnPolicy on_policy, OnMiss on_miss)
      : shards_(shards), on_policy_(std::move(on_policy)), on_miss_(std::move(on_miss)) {}

  // Replaces any that it has not begun to fetch.
  void Want(const v1::RelayedPolicy& policy);

 private:
  std::optional<v1::RelayedPolicy> AwaitWanted(const std::stop_token& stop);
  void FetchAll(const std::stop_token& stop);

  const ShardDirectory& shards_;
  const OnPolicy on_policy_;
  const OnMiss on_miss_;
  Mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<v1::RelayedPolicy> wanted_ GR_GUARDED_BY(mutex_);
  std::jthread thread_{[this](const std::stop_token& stop) { FetchAll(stop); }};
};

}  // namespace greenroom
