#include "learner/nn/fused/freed_memory.h"

#include <malloc.h>

#include <array>
#include <bit>
#include <new>

#include "common/os/mutex.h"
#include "learner/nn/fused/torch_private.h"

namespace greenroom {
namespace {

// LibTorch aligns every tensor, and an aligned allocation misses all of malloc's caches.
class BlockCache final : public c10::Allocator {
 public:
  static BlockCache& Get() {
    static auto* cache = new BlockCache;  // Tensors may be freed during exit.
    return *cache;
  }

  c10::DataPtr allocate(size_t bytes) override {
    const size_t size_class = std::bit_width(std::max<size_t>(bytes, 1) - 1);
    const bool cached = size_class < kClasses;
    Header* header = cached ? Take(size_class) : nullptr;
    if (header == nullptr) {
      const size_t size = cached ? BytesOf(size_class) : sizeof(Header) + bytes;
      header = new (::operator new(size, kAlignment)) Header{size_class};
    }
    return {header + 1, header + 1, Free, at::kCPU};
  }
  c10::DeleterFnPtr raw_deleter() const override { return Free; }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  static constexpr size_t kClasses = 20;  // Powers of two, up to 512 kB.
  static constexpr size_t kMostBytes = 16 << 20;

  struct alignas(64) Header {
    size_t size_class;
    Header* next = nullptr;
  };

  static constexpr std::align_val_t kAlignment{alignof(Header)};

  static size_t BytesOf(size_t size_class) { return sizeof(Header) + (size_t{1} << size_class); }

  static void Free(void* data) {
    if (data == nullptr) return;
    Header* header = static_cast<Header*>(data) - 1;
    if (header->size_class >= kClasses || !Get().Keep(header))
      ::operator delete(header, kAlignment);
  }

  Header* Take(size_t size_class) {
    const MutexLock lock(mutex_);
    Header*& first = free_[size_class];
    if (first == nullptr) return nullptr;
    bytes_ -= BytesOf(size_class);
    return std::exchange(first, first->next);
  }

  bool Keep(Header* header) {
    const MutexLock lock(mutex_);
    if (bytes_ + BytesOf(header->size_class) > kMostBytes) return false;
    bytes_ += BytesOf(header->size_class);
    header->next = std::exchange(free_[header->size_class], header);
    return true;
  }

  Mutex mutex_;
  std::array<Header*, kClasses> free_ GR_GUARDED_BY(mutex_){};
  size_t bytes_ GR_GUARDED_BY(mutex_) = 0;
};

}  // namespace

void KeepFreedMemory() {
  static std::once_flag once;
  std::call_once(once, [] {
    torch_private::SetCpuAllocator(&BlockCache::Get());
    // Left to itself, glibc returns large blocks' pages to the kernel, and then faults them in
    // again.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
  });
}

}  // namespace greenroom
