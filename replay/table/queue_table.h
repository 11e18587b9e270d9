#pragma once

#include <atomic>
#include <mutex>
#include <string>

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
};

}  // namespace greenroom
