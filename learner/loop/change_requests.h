#pragma once

#include <chrono>
#include <future>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"

#include "common/data/json.h"
#include "common/os/mutex.h"

namespace greenroom {

// Hands what `greenroom set` asks for from the learner's server to its loop. Thread-safe.
class ChangeRequests {
 public:
  struct Request {
    std::vector<std::string> assignments;
    std::promise<absl::StatusOr<Json>> answer;  // The new values, by their keys.
  };

  // Waits for the loop's answer. A request that the loop has not taken is withdrawn once
  // `gives_up`.
  absl::StatusOr<Json> Ask(std::vector<std::string> assignments,
                           absl::FunctionRef<bool()> gives_up) {
    const auto request = std::make_shared<Request>(std::move(assignments));
    auto answer = request->answer.get_future();
    MutexLock lock(mutex_);
    waiting_.push_back(request);
    lock.Unlock();
    while (answer.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
      if (!gives_up()) continue;
      const MutexLock again(mutex_);
      if (waiting_.remove(request) > 0) return Failed("the run is no longer training");
    }
    return answer.get();
  }

  // Null if none waits. The caller must answer it.
  std::shared_ptr<Request> Take() {
    const MutexLock lock(mutex_);
    if (waiting_.empty()) return nullptr;
    std::shared_ptr<Request> request = std::move(waiting_.front());
    waiting_.pop_front();
    return request;
  }

 private:
  Mutex mutex_;
  std::list<std::shared_ptr<Request>> waiting_ GR_GUARDED_BY(mutex_);
};

}  // namespace greenroom
