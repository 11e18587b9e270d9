#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "learner/nn/collective.h"

namespace greenroom {

// A device that works through a queue while the host goes on. Use it on the thread that opened it.
// Its methods throw, as LibTorch does.
class Accelerator {
 public:
  virtual ~Accelerator() = default;

  virtual at::Device device() const = 0;
  virtual std::string name() const = 0;

  // Joins `parts` along their second dimension, and copies them over beside the work in the queue.
  // What is queued later waits for the copy. `parts` need not outlive the call.
  virtual TensorMap Upload(std::span<const Columns> parts) = 0;

  // Copies `tensors` to the host once the work in the queue is done, and holds up no later work,
  // which must not write to them. The result waits for the copies, and returns them.
  virtual std::function<Tensors()> Download(const Tensors& tensors) = 0;

  // Records the work that `body` queues, and may or may not do it. The result queues the same work
  // again, on the same memory.
  virtual std::function<void()> Capture(const std::function<void()>& body) = 0;

  virtual std::unique_ptr<Collective> Join(Peers& peers) = 0;
};

}  // namespace greenroom
