#include "learner/group/hardware.h"

#include <dlfcn.h>
#include <unistd.h>

#include "common/core/machine.h"

namespace greenroom {
namespace {

constexpr size_t kUuidBytes = 16;

template <typename... Arguments>
bool CallDriver(void* driver, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name));
  return function != nullptr && function(arguments...) == 0;
}

// The driver obeys CUDA_VISIBLE_DEVICES, and numbers them as LibTorch does.
std::vector<std::string> VisibleGpus() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  int count = 0;
  if (driver == nullptr || !CallDriver(driver, "cuInit", 0U) ||
      !CallDriver(driver, "cuDeviceGetCount", &count)) {
    return {};
  }
  std::vector<std::string> gpus(count, std::string(kUuidBytes, '\0'));
  for (int index = 0, device = 0; index < count; ++index) {
    if (!CallDriver(driver, "cuDeviceGet", &device, index) ||
        !CallDriver(driver, "cuDeviceGetUuid_v2", gpus[index].data(), device)) {
      return {};
    }
  }
  return gpus;
}

}  // namespace

Hardware Hardware::Find(int cores, bool cuda) {
  return {HostName(), getpid(), cores, cuda ? VisibleGpus() : std::vector<std::string>()};
}

std::string Hardware::Name() const { return absl::StrCat("process ", pid, " on ", host); }

}  // namespace greenroom
