#include "replay/server/waiting_room.h"

#include <utility>

namespace greenroom {

void WaitingRoom::Add(Attempt attempt) {
  const MutexLock lock(mutex_);
  arrivals_.push_back(std::move(attempt));
  added_.notify_one();
}

// The first waits. If it does so in vain, the others get a look, since they may have been
// cancelled.
void WaitingRoom::ServeAll(const std::stop_token& stop) {
  constexpr double kSecondsBetweenLooks = 0.1;
  std::deque<Attempt> waiting;
  while (true) {
    {
      MutexLock lock(mutex_);
      const auto has_work = [&]() GR_REQUIRES(mutex_) {
        return !waiting.empty() || !arrivals_.empty();
      };
      if (!added_.wait(lock, stop, has_work)) return;
      std::ranges::move(std::exchange(arrivals_, {}), std::back_inserter(waiting));
    }
    if (waiting.front()(kSecondsBetweenLooks)) {
      waiting.pop_front();
    } else {
      std::erase_if(waiting, [](const Attempt& attempt) { return attempt(0); });
    }
  }
}

}  // namespace greenroom
