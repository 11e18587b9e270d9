#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <thread>

#include "common/os/mutex.h"

namespace greenroom {

// Requests that must wait for the same thing share one thread here, and go in the order that they
// came. Thread-safe.
class WaitingRoom {
 public:
  // It waits up to the seconds that it is given, and returns whether the request is over.
  using Attempt = std::function<bool(double seconds)>;

  void Add(Attempt attempt);

 private:
  void ServeAll(const std::stop_token& stop);

  Mutex mutex_;
  std::condition_variable_any added_;
  std::deque<Attempt> arrivals_ GR_GUARDED_BY(mutex_);
  std::jthread thread_{[this](const std::stop_token& stop) { ServeAll(stop); }};
};

}  // namespace greenroom
