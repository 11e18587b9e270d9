// A way out of a long batch. Break points lie between a network's layers, and never inside an
// optimiser's step, so the weights are whole at each. Gradients may be left half summed.
#pragma once

#include <exception>
#include <functional>

namespace greenroom {

struct BrokenOff final : std::exception {};

// While one lives, break points on its thread throw BrokenOff if `condition` is set and holds.
class BreakScope {
 public:
  explicit BreakScope(const std::function<bool()>& condition) {
    condition_ = condition ? &condition : nullptr;
  }
  BreakScope(const BreakScope&) = delete;
  BreakScope& operator=(const BreakScope&) = delete;
  ~BreakScope() { condition_ = nullptr; }

  static void BreakPoint() {
    if (condition_ != nullptr && (*condition_)()) throw BrokenOff();
  }

 private:
  static inline thread_local const std::function<bool()>* condition_ = nullptr;
};

}  // namespace greenroom
