#pragma once

#include <functional>
#include <memory>

#include "learner/nn/collective.h"

namespace greenroom {

// A rank's own GPU.
struct NcclDevice {
  std::function<void()> select;   // Makes it current on the calling thread.
  std::function<void*()> stream;  // The cudaStream_t on which the calling thread queues work.
};

// A collective that stays on the GPUs, and so can be captured. Every rank must call this. `peers`
// must outlive the result, and that must outlive any graph that uses it.
//
// NCCL's kernels would wait for ever, so they are ended, and the collective fails from then on, if
// a learner is lost, NCCL reports an error, or the learner stays busy for `timeout_seconds`.
std::unique_ptr<Collective> JoinByNccl(Peers& peers, NcclDevice device, double timeout_seconds);

}  // namespace greenroom
