#include "learner/nn/fused/partner.h"

#include <atomic>
#include <memory>
#include <thread>

#include "common/data/kernels.h"
#include "common/os/spinner.h"

namespace greenroom {
namespace {

using Job = absl::FunctionRef<void()>;

class Partner {
 public:
  Partner() = default;
  Partner(const Partner&) = delete;
  Partner& operator=(const Partner&) = delete;
  ~Partner() { Set(kDismissed); }

  // While it keeps coming too late, it is asked ever more seldom.
  bool IsWorthAsking() { return record_.Wants(); }

  void Run(Job first, Job second) {
    job_ = &second;
    Set(kOffered);
    first();
    if (Take(kIdle)) {
      second();
      if (++misses_ % kMissesToWake == 0) record_.Record(false);
      return;
    }
    misses_ = 0;
    record_.Record(true);
    Spinner().Spin([&] { return state_ != kTaken; });
    state_.wait(kTaken);
  }

 private:
  // NOLINTNEXTLINE(performance-enum-size): it is waited on, as a futex.
  enum State : int { kIdle, kOffered, kTaken, kDismissed };

  static constexpr int64_t kMissesToWake = 16;  // Waking an idle core outlasts several short jobs.

  void Set(State state) {
    state_ = state;
    state_.notify_all();
  }

  bool Take(State next) {
    State offered = kOffered;
    return state_.compare_exchange_strong(offered, next);
  }

  void Serve() {
    kernels::FlushDenormals();
    while (state_ != kDismissed) {
      if (Take(kTaken)) {
        (*job_)();
        Set(kIdle);
      }
      Spinner().Spin([&] { return state_ != kIdle; });
      state_.wait(kIdle);
    }
  }

  Spinner record_;
  int64_t misses_ = 0;
  const Job* job_ = nullptr;
  std::atomic<State> state_ = kIdle;
  std::jthread thread_{[this] { Serve(); }};
};

thread_local std::unique_ptr<Partner> partner;

}  // namespace

void SetHasPartner(bool has) { partner = has ? std::make_unique<Partner>() : nullptr; }

void RunSideBySide(Job first, Job second) {
  if (partner != nullptr && partner->IsWorthAsking()) return partner->Run(first, second);
  first();
  second();
}

}  // namespace greenroom
