// What a CUDA graph is to a GPU: the arithmetic of some code, on the memory that it had, without
// the allocations, views and autograd around it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"

#include "learner/nn/tensors.h"

namespace greenroom {

class Tape {
 public:
  // Runs `body`, and records each of LibTorch's operations and whatever goes through Perform. It
  // keeps all the memory that they take, and has a fault if that is over `most_bytes`.
  Tape(absl::FunctionRef<void()> body, size_t most_bytes);

  // Why it cannot be replayed. Empty if it can.
  const std::string& fault() const { return fault_; }
  void Replay() const;

  // The calling thread's, unless it has a fault.
  static Tape* Recording();

  void Add(std::function<void()> work) { works_.push_back(std::move(work)); }
  void Keep(const Tensor& fresh);
  // Work that is about to be done would be missing from any tape that is being recorded.
  static void Refuse(std::string_view why);

 private:
  size_t room_;
  std::string fault_;
  std::vector<std::function<void()>> works_;
  std::vector<c10::Storage> memory_;
};

// Does `work`, now and in each replay. It is for kernels of our own, and calls none of LibTorch's.
template <typename Work>
void Perform(Work work) {
  work();
  if (Tape* tape = Tape::Recording()) tape->Add(std::move(work));
}

}  // namespace greenroom
