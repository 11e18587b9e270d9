#pragma once

#include <algorithm>
#include <cstdint>

namespace greenroom {

// Holds sampling to `samples_per_insert` times the inserts, give or take a window.
//
// Each insert past the first `min_size` earns samples, and the balance is what has not been spent.
// Sampling waits for a balance above 0, and inserting for one below the window. Both are asked
// before a batch, whatever its size, so one of the two can always go on. Not thread-safe.
class Limiter {
 public:
  // A `samples_per_insert` of 0 leaves only `min_size`.
  Limiter(int64_t min_size, double samples_per_insert, double window)
      : min_size_(min_size), ratio_(samples_per_insert), window_(window), balance_(window / 2) {}

  void set_window(double window) { window_ = window; }
  double balance() const { return balance_; }
  void set_balance(double balance) { balance_ = balance; }

  // `size` is the items held, and `reserved` those on their way.
  bool CanInsert(int64_t size, int64_t reserved = 0) const {
    return ratio_ == 0 || size + reserved < min_size_ ||
           balance_ + Earned(size, reserved) < window_;
  }
  bool CanSample(int64_t size) const { return size >= min_size_ && (ratio_ == 0 || balance_ > 0); }

  void Inserted(int64_t size_before, int64_t count) { balance_ += Earned(size_before, count); }
  void Sampled(int64_t count) { balance_ -= static_cast<double>(count); }

 private:
  double Earned(int64_t size, int64_t count) const {
    return ratio_ * static_cast<double>(std::clamp<int64_t>(size + count - min_size_, 0, count));
  }

  int64_t min_size_;
  double ratio_;
  double window_;
  double balance_;
};

}  // namespace greenroom
