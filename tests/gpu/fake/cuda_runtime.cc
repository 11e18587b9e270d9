#include "tests/gpu/fake/cuda_runtime.h"

#include <ucontext.h>

#include <algorithm>
#include <span>
#include <vector>

#include "absl/log/check.h"

namespace {

constexpr unsigned kWarp = 32;
constexpr unsigned kMostThreads = 1024;
constexpr size_t kStackBytes = 64 << 10;

enum class Place : uint8_t { kStart, kShuffle, kBarrier, kEnd };

struct Thread {
  ucontext_t context{};
  std::vector<char> stack = std::vector<char>(kStackBytes);
  Place place = Place::kEnd;
  double value = 0;  // What it gives to a shuffle, and then what it gets.
  unsigned distance = 0;
};

std::vector<Thread>& Threads() {
  static std::vector<Thread> threads(kMostThreads);
  return threads;
}

ucontext_t scheduler;
const std::function<void()>* body = nullptr;

Thread& WaitAt(Place place) {
  Thread& own = Threads()[threadIdx.x];
  own.place = place;
  swapcontext(&own.context, &scheduler);
  return own;
}

// A coroutine serves one thread of each block in turn.
void Serve() {
  while (true) {
    (*body)();
    WaitAt(Place::kEnd);
  }
}

// Until each of its threads has ended or is at the block's barrier. Its threads meet only in
// shuffles, and no other warp runs meanwhile, so code that lacks a barrier reads stale values.
void RunWarp(unsigned first) {
  const std::span<Thread> warp = std::span(Threads()).subspan(first, kWarp);
  while (true) {
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      threadIdx.x = first + lane;
      if (warp[lane].place != Place::kEnd) swapcontext(&scheduler, &warp[lane].context);
    }
    const auto shuffling = std::ranges::count(warp, Place::kShuffle, &Thread::place);
    if (shuffling == 0) return;
    CHECK_EQ(shuffling, kWarp) << "only some of a warp's threads reached a shuffle";
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      if (const unsigned source = lane + warp[lane].distance; source < kWarp)
        warp[lane].value = warp[source].value;
    }
  }
}

void RunBlock(unsigned size) {
  const std::span<Thread> block = std::span(Threads()).first(size);
  for (Thread& thread : block) {
    if (thread.context.uc_stack.ss_sp == nullptr) {
      getcontext(&thread.context);
      thread.context.uc_stack = {.ss_sp = thread.stack.data(), .ss_size = kStackBytes};
      makecontext(&thread.context, Serve, 0);
    }
    thread.place = Place::kStart;
  }
  while (true) {
    for (unsigned first = 0; first < size; first += kWarp) RunWarp(first);
    const auto waiting = std::ranges::count(block, Place::kBarrier, &Thread::place);
    if (waiting == 0) return;
    CHECK_EQ(waiting, size) << "only some of a block's threads reached a barrier";
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
void __syncthreads() { WaitAt(Place::kBarrier); }

double __shfl_down_sync(unsigned mask, double value, unsigned distance) {
  CHECK_EQ(mask, 0xffffffff);
  Threads()[threadIdx.x].value = value;
  Threads()[threadIdx.x].distance = distance;
  return WaitAt(Place::kShuffle).value;
}
// NOLINTEND(bugprone-reserved-identifier)

const char* cudaGetErrorString(cudaError_t /*error*/) { return "invalid configuration"; }

cudaError_t RunGrid(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  const auto [grid, block, stream] = config;
  if (grid.x == 0 || block.x == 0 || block.x > kMostThreads || block.x % kWarp != 0 ||
      grid.y * grid.z * block.y * block.z != 1)
    return cudaErrorInvalidConfiguration;
  body = &thread;
  gridDim = grid;
  for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) RunBlock(block.x);
  return cudaSuccess;
}
