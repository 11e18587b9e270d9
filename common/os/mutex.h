// std::mutex, with the annotations by which Clang checks who holds it. Abseil's own mutex has them,
// but its prebuilt library is opaque to ThreadSanitizer.
#pragma once

#include <mutex>

#include "absl/base/thread_annotations.h"

#define GR_GUARDED_BY ABSL_GUARDED_BY
#define GR_REQUIRES ABSL_EXCLUSIVE_LOCKS_REQUIRED

namespace greenroom {

class ABSL_LOCKABLE Mutex : public std::mutex {
 public:
  // For a callback that is only ever run under the lock, where the compiler cannot follow.
  void AssumeHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {}
};

// Condition variables take it.
class ABSL_SCOPED_LOCKABLE MutexLock : public std::unique_lock<std::mutex> {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : unique_lock(mutex) {}
  ~MutexLock() ABSL_UNLOCK_FUNCTION() {}

  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { lock(); }
  void Unlock() ABSL_UNLOCK_FUNCTION() { unlock(); }
};

}  // namespace greenroom
