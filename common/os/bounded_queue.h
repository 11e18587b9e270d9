#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <optional>
#include <utility>

#include "common/os/clock.h"
#include "common/os/mutex.h"

namespace greenroom {

// A thread-safe FIFO queue, bounded in items and in bytes. An empty queue admits any one item, so
// a large item cannot block it for good.
template <typename T>
class BoundedQueue {
 public:
  BoundedQueue(size_t max_items, size_t max_bytes) : max_items_(max_items), max_bytes_(max_bytes) {}

  // Waits up to `seconds` for room. Moves from `item` only if it returns true.
  bool Push(T& item, size_t bytes, double seconds) {
    MutexLock lock(mutex_);
    const auto can_go_on = [&] {
      mutex_.AssumeHeld();
      return closed_ || items_.empty() ||
             (items_.size() < max_items_ && bytes_ + bytes <= max_bytes_);
    };
    if (!Wait(has_room_, lock, seconds, can_go_on) || closed_) return false;
    items_.emplace_back(std::move(item), bytes);
    bytes_ += bytes;
    lock.Unlock();
    has_items_.notify_one();
    return true;
  }

  // Waits up to `seconds` for an item. A closed queue still gives up what it holds.
  std::optional<T> Pop(double seconds) {
    MutexLock lock(mutex_);
    Wait(has_items_, lock, seconds, [&] {
      mutex_.AssumeHeld();
      return closed_ || !items_.empty();
    });
    if (items_.empty()) return std::nullopt;
    std::optional<T> item = std::move(items_.front().first);
    bytes_ -= items_.front().second;
    items_.pop_front();
    lock.Unlock();
    has_room_.notify_all();
    return item;
  }

  // Ends every wait, now and from now on.
  void Close() {
    const MutexLock lock(mutex_);
    closed_ = true;
    has_room_.notify_all();
    has_items_.notify_all();
  }

  bool closed() const {
    const MutexLock lock(mutex_);
    return closed_;
  }
  size_t size() const {
    const MutexLock lock(mutex_);
    return items_.size();
  }
  size_t bytes() const {
    const MutexLock lock(mutex_);
    return bytes_;
  }

 private:
  template <typename Predicate>
  static bool Wait(std::condition_variable& signal, MutexLock& lock, double seconds,
                   Predicate ready) {
    return seconds > 0 ? signal.wait_for(lock, Seconds(seconds), ready) : ready();
  }

  const size_t max_items_;
  const size_t max_bytes_;
  mutable Mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_items_;
  std::deque<std::pair<T, size_t>> items_ GR_GUARDED_BY(mutex_);
  size_t bytes_ GR_GUARDED_BY(mutex_) = 0;
  bool closed_ GR_GUARDED_BY(mutex_) = false;
};

}  // namespace greenroom
