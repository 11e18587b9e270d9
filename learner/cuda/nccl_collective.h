#pragma once

#include <memory>

#include "learner/nn/collective.h"

namespace greenroom {

// A collective that stays on the GPUs, and so can be captured. Every rank must call this, with its
// own GPU current. `peers` must outlive the result, and that must outlive any graph that uses it.
std::unique_ptr<Collective> JoinByNccl(Peers& peers);

}  // namespace greenroom
