#pragma once

#include "learner/nn/accelerator.h"

namespace greenroom {

// Stands in for a GPU, on the CPU. As with a CUDA graph, a capture notes each operation with the
// memory that it was given, a replay does just those again, and reading a value on the host fails.
class Recorder : public Accelerator {
 public:
  at::Device device() const override { return at::kCPU; }
  std::string name() const override { return "recorder"; }
  TensorMap Upload(std::span<const Columns> parts) override;
  std::function<Tensors()> Download(const Tensors& tensors) override {
    return [tensors] { return tensors; };
  }
  std::function<void()> Capture(const std::function<void()>& body) override;
  std::unique_ptr<Collective> Join(Peers& peers) override {
    return std::make_unique<Collective>(&peers);
  }

  int64_t replays = 0;
};

}  // namespace greenroom
