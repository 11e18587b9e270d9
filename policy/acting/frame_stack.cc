#include "policy/acting/frame_stack.h"

#include <cstring>

namespace greenroom {

void PushFrames(const Column& frames, std::span<const uint8_t> episode_starts, Column& stacks) {
  const size_t count = stacks.shape()[0];
  const size_t depth = stacks.shape()[1];
  const size_t size = frames.bytes().size() / count;
  CHECK_EQ(stacks.bytes().size(), count * depth * size);
  for (size_t i = 0; i < count; ++i) {
    std::byte* stack = stacks.data() + i * depth * size;
    const size_t kept = i < episode_starts.size() && episode_starts[i] != 0 ? 0 : depth - 1;
    std::memmove(stack, stack + size, kept * size);
    for (size_t place = kept; place < depth; ++place) {
      std::memcpy(stack + place * size, frames.bytes().data() + i * size, size);
    }
  }
}

void CopyOlderFrames(const Column& stacks, Column& older) {
  const size_t count = stacks.shape()[0];
  const size_t stack_size = stacks.bytes().size() / count;
  const size_t size = stack_size - stack_size / stacks.shape()[1];
  CHECK_EQ(older.bytes().size(), count * size);
  for (size_t i = 0; i < count; ++i) {
    std::memcpy(older.data() + i * size, stacks.bytes().data() + i * stack_size, size);
  }
}

}  // namespace greenroom
