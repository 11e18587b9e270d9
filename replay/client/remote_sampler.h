#pragma once

#include <atomic>
#include <map>
#include <string>
#include <thread>

#include "common/core/random.h"
#include "common/os/bounded_queue.h"
#include "common/os/mutex.h"
#include "replay/client/shard_directory.h"
#include "replay/replay.h"

namespace greenroom {

// Draws batches of `count` items over the live shards, in proportion to their masses, on a thread
// of its own that stays up to `in_flight` + 1 batches ahead.
class RemoteSampler final : public ReplaySampler {
 public:
  // `shards` must outlive the sampler, which closes it when it is destroyed. A table whose
  // selectors read no priorities need not be sent any. The shards are asked for `in_flight`
  // draws at once, so with 2 they make the next while this one travels and is merged.
  RemoteSampler(std::string table, ShardDirectory& shards, int64_t count, uint64_t seed,
                bool sends_priorities = true, size_t in_flight = 1);
  ~RemoteSampler() override;

  absl::StatusOr<std::optional<Draw>> Sample(double seconds) override;
  bool IsEmpty() const override { return empty_; }
  absl::Status UpdatePriorities(const Draw& draw, std::span<const float> priorities) override;

 private:
  class Link;
  struct Request;
  struct Update {
    std::vector<uint64_t> keys;
    std::vector<float> priorities;
  };

  void DrawAll();
  Request Ask(const std::vector<std::shared_ptr<Link>>& links);
  absl::StatusOr<Draw> Receive(const Request& request);

  const std::string table_;
  ShardDirectory& shards_;
  const int64_t count_;
  const bool sends_priorities_;
  const size_t in_flight_;
  Random random_;
  BoundedQueue<absl::StatusOr<Draw>> ready_{1, SIZE_MAX};
  std::atomic<bool> empty_ = false;
  Mutex mutex_;
  std::map<uint64_t, Update> updates_ GR_GUARDED_BY(mutex_);  // By their table's boot.
  std::jthread drawer_;
};

}  // namespace greenroom
