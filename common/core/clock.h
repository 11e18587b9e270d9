// Time is seconds, as a double, on a clock that never goes back.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace greenroom {

using Seconds = std::chrono::duration<double>;

inline double Now() { return Seconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

// Returns false, early, if `stop` is requested.
inline bool Sleep(double seconds, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, Seconds(seconds), [] { return false; });
  return !stop.stop_requested();
}

}  // namespace greenroom
