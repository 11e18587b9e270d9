#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "common/core/random.h"
#include "common/os/bounded_queue.h"
#include "replay/replay.h"
#include "replay/table/sequence_book.h"

namespace greenroom {

struct QueueConfig {
  std::string name;
  int64_t max_items = 0;
  int64_t max_bytes = 0;
  int64_t incarnation = 0;  // Chunks from any other incarnation's policies are discarded.

  bool operator==(const QueueConfig&) const = default;
};

// A bounded queue of chunks, each of which is read once. Thread-safe.
class QueueTable {
 public:
  explicit QueueTable(QueueConfig config);

  const QueueConfig& config() const { return config_; }
  TableStats stats() const;

  // Waits up to `seconds` for room, and then fails with kDeadlineExceeded, leaving `chunk` as it
  // was. A chunk that has been inserted before succeeds and is not stored again.
  absl::Status Insert(Chunk& chunk, double seconds);

  // Fails with kDeadlineExceeded if the table stays empty for `seconds`.
  absl::StatusOr<Chunk> Take(double seconds);

  // Keeps a taken chunk's columns for several learners, outside the queue's bounds, and returns
  // their ticket. Tickets rise, from a number that no other queue is likely to reach.
  uint64_t SetAside(Columns columns);
  absl::StatusOr<Columns> Claim(uint64_t ticket) const;
  void LetGoBelow(uint64_t ticket);

  // Makes every wait fail with kUnavailable.
  void Close() { queue_.Close(); }

 private:
  absl::Status WaitEnded() const;

  const QueueConfig config_;
  BoundedQueue<Chunk> queue_;
  std::timed_mutex insert_mutex_;
  SequenceBook sequences_;  // Under insert_mutex_.
  std::atomic<int64_t> inserted_ = 0;
  std::atomic<int64_t> sampled_ = 0;
  std::atomic<int64_t> discarded_ = 0;
  mutable Mutex aside_mutex_;
  std::map<uint64_t, std::shared_ptr<const Columns>> aside_ GR_GUARDED_BY(aside_mutex_);
  uint64_t next_ticket_ GR_GUARDED_BY(aside_mutex_) = UniqueId() >> 1;
};

}  // namespace greenroom
