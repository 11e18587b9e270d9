#pragma once

#include <map>
#include <span>
#include <string>

#include "learner/nn/tensors.h"

namespace greenroom {

// Sums metrics on the device, so that an update never waits for one.
class Tally {
 public:
  explicit Tally(at::Device device);

  // `values` holds one number for each name. The names must be the same on every call with the
  // first.
  void Add(std::span<const char* const> names, const Tensor& values);
  void Add(const char* name, const Tensor& value) { Add({&name, 1}, value); }

  const Tensor& sums() const { return sums_; }

  // Returns the sums, and starts them afresh. Once they are on the host, they go to Receive.
  Tensor Drain();
  void Receive(const Tensor& drained) { received_.add_(drained); }

  // The means of all that was received since the last call.
  std::map<std::string, double> Take();

 private:
  std::map<std::string, int64_t, std::less<>> places_;
  Tensor sums_;  // The totals, and then their counts.
  Tensor received_;
};

}  // namespace greenroom
