#pragma once

#include <atomic>
#include <stop_token>
#include <thread>

#include "common/os/clock.h"

namespace greenroom {

// The stages by which an actor that is told to stop leaves, so that it loses no step and is never
// late. Each is a stop request. Thread-safe.
class StopStages {
 public:
  static constexpr double kSecondsToFinishChunk = 1.5;
  static constexpr double kSecondsToSend = 2;

  explicit StopStages(std::stop_token stop)
      : begun_(std::move(stop)), timer_([this](const std::stop_token& over) { Pace(over); }) {}

  std::stop_token begun() const { return begun_; }               // Take no more grants.
  std::stop_token hurry() const { return hurry_.get_token(); }   // Cut the chunk in hand short.
  std::stop_token overdue() const { return over_.get_token(); }  // Drop everything.

  // Only an actor that holds something is given time.
  void SetHolding(bool holding) {
    holding_ = holding;
    if (!holding && begun_.stop_requested()) over_.request_stop();
  }

 private:
  void Pace(const std::stop_token& destroyed) {
    const EitherStop woken(begun_, destroyed);
    Await(woken.token());
    if (holding_ && Sleep(kSecondsToFinishChunk, destroyed)) {
      hurry_.request_stop();
      Sleep(kSecondsToSend, destroyed);
    }
    over_.request_stop();
  }

  const std::stop_token begun_;
  std::stop_source hurry_;
  std::stop_source over_;
  std::atomic<bool> holding_ = false;
  std::jthread timer_;
};

}  // namespace greenroom
