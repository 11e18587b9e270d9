// Runs kernels of our own on LibTorch's threads.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace greenroom {

// The indices from `begin` up to `end`, which are the `number`-th part of some work.
struct WorkPart {
  int64_t number = 0;
  int64_t begin = 0;
  int64_t end = 0;
};

// How many threads are worth waking for `count` indices that each take `cost` multiply-adds.
int64_t PartsFor(int64_t count, int64_t cost);

// Cuts `count` indices into even `parts`, and gives each to a thread, on which LibTorch runs alone.
// No tape records that.
void RunParts(int64_t parts, int64_t count, absl::FunctionRef<void(const WorkPart&)> body);

}  // namespace greenroom
