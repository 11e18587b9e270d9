#include "learner/nn/fused/threads.h"

#include <dlfcn.h>

#include <algorithm>

#include "ATen/ATen.h"
#include "ATen/Parallel.h"
#include "ATen/TensorIterator.h"
#include "absl/cleanup/cleanup.h"

#include "learner/nn/fused/tape.h"

namespace greenroom {
namespace {

// For the calling thread alone, unlike at::set_num_threads. It is LibTorch's OpenMP, if it has one.
void SetOwnThreads(int count) {
  static const auto set =
      reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "omp_set_num_threads"));
  if (set != nullptr) set(count);
}

}  // namespace

int64_t PartsFor(int64_t count, int64_t cost) {
  constexpr int64_t kLeastCostOfAPart = int64_t{1} << 22;  // About 0.1 ms.
  return std::max<int64_t>(
      1, std::min<int64_t>({count * cost / kLeastCostOfAPart, count, at::get_num_threads()}));
}

// at::parallel_for is a template, and has threads only in code that is built with LibTorch's own
// OpenMP. An iterator's loop runs inside the library.
void RunParts(int64_t parts, int64_t count, absl::FunctionRef<void(const WorkPart&)> body) {
  Tape::Refuse("it has work for several threads");
  if (parts == 1) return body({0, 0, count});
  const at::Tensor numbers = at::arange(parts, at::kLong);
  at::TensorIterator::borrowing_nullary_op(numbers).for_each(
      [&](char** data, const int64_t* /*strides*/, int64_t size) {
        const int64_t first = *reinterpret_cast<const int64_t*>(*data);
        // Or oneDNN plans for threads that it does not get here, and hangs or leaves sums out.
        const absl::Cleanup restore = [all = at::get_num_threads()] { SetOwnThreads(all); };
        SetOwnThreads(1);
        for (int64_t number = first; number < first + size; ++number)
          body({number, count * number / parts, count * (number + 1) / parts});
      },
      /*grain_size=*/1);
}

}  // namespace greenroom
