// A second thread for work too short to wake LibTorch's for: tens of microseconds. It borrows a
// core that would be idle, as an actor's is while it waits for the learner.
#pragma once

#include "absl/functional/function_ref.h"

namespace greenroom {

// For the calling thread. At first it has none.
void SetHasPartner(bool has);

// Runs both, which must not throw, or touch what the other writes. The partner takes `second` if it
// gets there first.
void RunSideBySide(absl::FunctionRef<void()> first, absl::FunctionRef<void()> second);

}  // namespace greenroom
