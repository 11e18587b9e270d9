#include "replay/table/queue_table.h"

namespace greenroom {

QueueTable::QueueTable(QueueConfig config)
    : config_(std::move(config)), queue_(config_.max_items, config_.max_bytes) {}

TableStats QueueTable::stats() const {
  return {static_cast<int64_t>(queue_.size()), static_cast<int64_t>(queue_.bytes()), inserted_,
          sampled_, discarded_};
}

absl::Status QueueTable::Insert(Chunk& chunk, double seconds) {
  const size_t bytes = ByteCount(chunk.columns);
  if (std::cmp_greater(bytes, config_.max_bytes)) {
    return Invalid("a chunk of ", bytes, " bytes cannot fit a queue of ", config_.max_bytes);
  }
  if (chunk.sequence == 0) return Invalid("a chunk's sequence must be 1 or more");
  // One insert at a time, so that a retry cannot overtake the attempt that it repeats.
  const std::unique_lock lock(insert_mutex_, Seconds(seconds));
  if (!lock.owns_lock()) return WaitEnded();
  const uint64_t actor = chunk.actor_boot;
  const uint64_t sequence = chunk.sequence;
  if (sequences_.Has(actor, sequence)) return absl::OkStatus();
  if (chunk.policy.incarnation != config_.incarnation) {
    ++discarded_;
  } else if (queue_.Push(chunk, bytes, seconds)) {
    ++inserted_;
  } else {
    return WaitEnded();
  }
  sequences_.Note(actor, sequence);
  return absl::OkStatus();
}

absl::StatusOr<Chunk> QueueTable::Take(double seconds) {
  std::optional<Chunk> chunk = queue_.Pop(seconds);
  if (!chunk) return WaitEnded();
  ++sampled_;
  return *std::move(chunk);
}

uint64_t QueueTable::SetAside(Columns columns) {
  const MutexLock lock(aside_mutex_);
  aside_[next_ticket_] = std::make_shared<const Columns>(std::move(columns));
  return next_ticket_++;
}

absl::StatusOr<Columns> QueueTable::Claim(uint64_t ticket) const {
  MutexLock lock(aside_mutex_);
  const auto found = aside_.find(ticket);
  if (found == aside_.end()) return absl::NotFoundError("it holds no chunk for that ticket");
  const std::shared_ptr<const Columns> columns = found->second;
  lock.Unlock();
  return *columns;
}

void QueueTable::LetGoBelow(uint64_t ticket) {
  const MutexLock lock(aside_mutex_);
  aside_.erase(aside_.begin(), aside_.lower_bound(ticket));
}

absl::Status QueueTable::WaitEnded() const {
  if (queue_.closed()) return absl::UnavailableError("the queue has closed");
  return absl::DeadlineExceededError("");
}

}  // namespace greenroom
