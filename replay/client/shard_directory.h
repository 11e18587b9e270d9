#pragma once

#include <condition_variable>
#include <optional>
#include <stop_token>
#include <vector>

#include "common/os/mutex.h"
#include "common/rpc/address.h"
#include "common/rpc/credentials.h"

namespace greenroom {

// The shards that are alive, as the learner last said. Thread-safe.
class ShardDirectory {
 public:
  struct Shard {
    uint64_t boot = 0;
    Address address;
    std::stop_token gone;  // Requested when the shard leaves or the directory closes.
    SharedCredentials credentials;
  };

  explicit ShardDirectory(SharedCredentials credentials = nullptr)
      : credentials_(std::move(credentials)) {}

  void Set(const std::vector<ShardAddress>& live);

  // Ends all waits and calls, for good.
  void Close();

  size_t size() const;

  // Waits until some shard is alive that is not among the boots `known`, and returns all that are.
  // Empty once the directory has closed.
  std::vector<Shard> AwaitLive(const std::vector<uint64_t>& known = {});

  std::optional<Shard> Find(uint64_t boot) const;

 private:
  struct Entry {
    ShardAddress shard;
    std::stop_source gone;
  };

  const SharedCredentials credentials_;
  mutable Mutex mutex_;
  std::condition_variable changed_;
  std::vector<Entry> entries_ GR_GUARDED_BY(mutex_);
  bool closed_ GR_GUARDED_BY(mutex_) = false;
};

}  // namespace greenroom
