#include "learner/cuda/device.h"

#include <dlfcn.h>

#include "absl/strings/numbers.h"

namespace greenroom {
namespace {

constexpr size_t kUuidBytes = 16;

// The driver's results.
constexpr int kStubLibrary = 34;
constexpr int kNoDevice = 100;
constexpr int kNotFound = 500;

// Keeps the first failure, and calls nothing after it.
struct DriverCalls {
  template <typename... Arguments>
  void operator()(const char* name, Arguments... arguments) {
    if (result != 0) return;
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
    result = function != nullptr ? function(arguments...) : kNotFound;
    last = name;
  }

  void* library;
  int result = 0;
  const char* last = "";
};

absl::Status Unusable(const std::string& device, const std::string& fault) {
  return Invalid("device: ", device, " cannot use this machine's GPU: ", fault,
                 ". To train without it, set device=cpu");
}

}  // namespace

NvidiaDriver NvidiaDriver::Ask() {
  DriverCalls call = {dlopen("libcuda.so.1", RTLD_NOW)};
  if (call.library == nullptr) return {};
  int count = 0;
  call("cuInit", 0U);
  call("cuDeviceGetCount", &count);
  std::vector<VisibleGpu> gpus;
  for (int index = 0, handle = 0; index < count; ++index) {
    VisibleGpu& gpu = gpus.emplace_back(index, std::string(kUuidBytes, '\0'));
    call("cuDeviceGet", &handle, index);
    call("cuDeviceGetUuid_v2", gpu.uuid.data(), handle);
    call("cuDeviceTotalMem_v2", &gpu.bytes, handle);
  }
  if (call.result == 0) return {std::move(gpus)};
  if (call.result == kNoDevice || call.result == kStubLibrary) return {};
  return {.fault = absl::StrCat("NVIDIA's driver fails in ", call.last, ", with error ",
                                call.result, " (see nvidia-smi)")};
}

absl::StatusOr<std::optional<VisibleGpu>> ChooseGpu(
    const std::string& device, absl::FunctionRef<absl::StatusOr<CudaSupport>()> support,
    absl::FunctionRef<NvidiaDriver()> driver) {
  if (device == "cpu") return std::nullopt;
  const auto [gpus, driver_fault] = driver();
  size_t index = 0;
  if (!absl::SimpleAtoi(device.substr(device.find(':') + 1), &index)) index = 0;
  if (driver_fault.empty() && index >= gpus.size()) {
    if (device == "auto") return std::nullopt;
    return Invalid("device: there is no ", device, ", since NVIDIA's driver shows ", gpus.size(),
                   gpus.size() == 1 ? " GPU" : " GPUs",
                   "; see nvidia-smi and CUDA_VISIBLE_DEVICES, or set device=cpu");
  }
  GR_ASSIGN_OR_RETURN(const CudaSupport cuda, support());
  if (device == "auto" && !cuda.wanted) return std::nullopt;
  if (!driver_fault.empty()) return Unusable(device, driver_fault);
  if (!cuda.fault.empty()) return Unusable(device, cuda.fault);
  return gpus[index];
}

}  // namespace greenroom
