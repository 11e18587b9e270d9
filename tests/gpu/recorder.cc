#include "tests/gpu/recorder.h"

#include "ATen/ATen.h"

#include "learner/nn/fused/tape.h"

namespace greenroom {

TensorMap Recorder::Upload(std::span<const Columns> parts) {
  TensorMap batch;
  for (const auto& [name, first] : parts.front()) {
    Tensors views;
    for (const Columns& part : parts) views.push_back(View(part.at(name)));
    batch[name] = at::cat(views, 1);
  }
  return batch;
}

std::function<void()> Recorder::Capture(const std::function<void()>& body) {
  const auto tape = std::make_shared<const Tape>(body, SIZE_MAX);
  TORCH_CHECK(tape->fault().empty(), tape->fault());
  return [this, tape] {
    tape->Replay();
    ++replays;
  };
}

}  // namespace greenroom
