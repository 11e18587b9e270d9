#pragma once

#include <deque>
#include <functional>

#include "learner/algorithms/update.h"
#include "learner/loop/trainer.h"

namespace greenroom {

// Keeps an accelerator busy: a batch goes up, and the last one's results come down, while it works.
// It throws, as LibTorch does.
class Pipeline {
 public:
  // `buffers` hold all of the state. The first three must outlive the pipeline.
  Pipeline(Accelerator& accelerator, Workshop& workshop, Update& update, TensorMap policy_weights,
           Tensors buffers)
      : accelerator_(accelerator),
        workshop_(workshop),
        update_(update),
        policy_weights_(std::move(policy_weights)),
        buffers_(std::move(buffers)) {}

  // As Trainer's.
  void Begin(std::span<const Columns> parts, int64_t env_steps);
  Collected Collect();

 private:
  struct Pending {
    int64_t updates = 0;
    std::function<Tensors()> results;
  };

  Tensors Pack(const Tensor& priorities) const;

  Accelerator& accelerator_;
  Workshop& workshop_;
  Update& update_;
  const TensorMap policy_weights_;
  const Tensors buffers_;
  std::deque<Pending> pending_;
};

}  // namespace greenroom
