#pragma once

#include <condition_variable>
#include <deque>
#include <string>

#include "actor/counters.h"
#include "common/os/mutex.h"
#include "common/rpc/membership.h"
#include "replay/client/client.h"

namespace greenroom {

// Takes an actor's chunks to replay, and tells the learner what became of each.
class ChunkSender final : public ReplayWriter {
 public:
  // The last three must outlive it. It closes `shards` when it is destroyed.
  ChunkSender(const ChunkPlan& plan, ShardDirectory& shards, Connection& learner,
              ActorCounters& counters);
  ChunkSender(const ChunkSender&) = delete;
  ChunkSender& operator=(const ChunkSender&) = delete;
  ~ChunkSender() override { counters_.queued = 0; }

  absl::Status Write(Chunk chunk) override;

  // Waits until the learner has been told of every chunk, or the connection ends.
  void Flush();

 private:
  void Report(const Work& work, const absl::Status& fate);

  Connection& learner_;
  ActorCounters& counters_;
  Mutex mutex_;
  std::condition_variable_any reported_;
  std::deque<PolicyVersion> under_way_ GR_GUARDED_BY(mutex_);  // Each chunk's policy, oldest first.
  RemoteWriter writer_;
};

}  // namespace greenroom
