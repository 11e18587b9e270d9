// Time is seconds, as a double, on a clock that never goes back.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace greenroom {

using Seconds = std::chrono::duration<double>;

inline double Now() { return Seconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

// By the calendar, for other programs. It can go back.
inline double UnixTime() {
  return Seconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Returns false, early, if `stop` is requested.
inline bool Sleep(double seconds, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, Seconds(seconds), [] { return false; });
  return !stop.stop_requested();
}

inline void Await(const std::stop_token& stop) {
  while (Sleep(3600, stop)) {
  }
}

// A stop request that follows whichever of two comes first.
class EitherStop {
 public:
  EitherStop(const std::stop_token& one, const std::stop_token& other)
      : on_one_(one, Relay{source_}), on_other_(other, Relay{source_}) {}

  std::stop_token token() const { return source_.get_token(); }

 private:
  struct Relay {
    void operator()() { target.request_stop(); }
    std::stop_source target;
  };

  std::stop_source source_;
  std::stop_callback<Relay> on_one_;
  std::stop_callback<Relay> on_other_;
};

}  // namespace greenroom
