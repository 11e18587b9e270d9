#include "policy/module/onnx_runtime.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <map>
#include <memory>

#include "absl/base/no_destructor.h"

#include "common/os/mutex.h"
#include "policy/module/module.h"

namespace greenroom::onnx_runtime {
namespace {

// Its C interface is a table of functions, in which a function keeps its place in all releases. The
// Python package has the library without its header, so the few that are used are declared here.
constexpr uint32_t kInterfaceVersion = 17;
enum class Call : uint8_t {
  kGetErrorMessage = 2,
  kCreateEnv = 3,
  kCreateSessionFromArray = 8,
  kRun = 9,
  kCreateSessionOptions = 10,
  kSetIntraOpNumThreads = 24,
  kCreateTensorWithData = 49,
  kCreateCpuMemoryInfo = 69,
  kReleaseStatus = 93,
  kReleaseSession = 95,
  kReleaseValue = 96,
  kReleaseSessionOptions = 100,
  kAddFreeDimensionOverrideByName = 124,
  kAddSessionConfigEntry = 130,
};
constexpr int kLogOnlyFatalErrors = 4;

using Handle = std::shared_ptr<void>;

std::function<std::string()>& Finder() {
  static absl::NoDestructor<std::function<std::string()>> finder;
  return *finder;
}

class Library {
 public:
  static Library& Get() {
    static auto* library = new Library;
    return *library;
  }

  const absl::Status& status() const { return status_; }

  // Each argument must have the size of the function's own.
  template <typename... Arguments>
  absl::Status Try(Call call, Arguments... arguments) const {
    void* fault = Invoke<void*>(call, arguments...);
    if (fault == nullptr) return absl::OkStatus();
    const Handle owner = Own(fault, Call::kReleaseStatus);
    return Failed("ONNX Runtime: ", Invoke<const char*>(Call::kGetErrorMessage, fault));
  }

  absl::StatusOr<Handle> View(const Column& column) const {
    constexpr std::array kOnnxTypes = {1, 11, 7, 2};  // In the order of DType.
    void* value = nullptr;
    GR_RETURN_IF_ERROR(Try(Call::kCreateTensorWithData, memory_, column.bytes().data(),
                           column.bytes().size(), column.shape().data(), column.shape().size(),
                           kOnnxTypes[static_cast<size_t>(column.dtype())], &value));
    return Own(value, Call::kReleaseValue);
  }

  absl::StatusOr<Handle> SessionFor(std::string model, int64_t rows) {
    const MutexLock lock(mutex_);
    std::erase_if(sessions_, [](const auto& entry) { return entry.second.expired(); });
    auto& [key, kept] = *sessions_.try_emplace({rows, std::move(model)}).first;
    if (Handle session = kept.lock()) return session;
    GR_ASSIGN_OR_RETURN(Handle session, NewSession(key.second, rows));
    kept = session;
    return session;
  }

 private:
  Library() { status_ = Open(); }

  template <typename Result, typename... Arguments>
  Result Invoke(Call call, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(table_[static_cast<size_t>(call)])(
        arguments...);
  }

  Handle Own(void* object, Call release) const {
    return {object, [this, release](void* owned) { Invoke<void>(release, owned); }};
  }

  absl::Status Open() {
    const char* named = std::getenv("GREENROOM_ONNXRUNTIME");
    const std::string path = named != nullptr ? named : Finder() ? Finder()() : "";
    setenv("ORT_DISABLE_TELEMETRY", "1", /*replace=*/0);  // Or it reports to its makers.
    void* handle = dlopen(path.empty() ? "libonnxruntime.so.1" : path.c_str(), RTLD_NOW);
    void* entry = handle == nullptr ? nullptr : dlsym(handle, "OrtGetApiBase");
    if (entry == nullptr) {
      return Failed("a policy with a PyTorch module needs ONNX Runtime: ",
                    Finder() ? "pip install onnxruntime, or " : "",
                    "set GREENROOM_ONNXRUNTIME to the path of libonnxruntime.so (", dlerror(), ")");
    }
    using GetTable = void* const* (*)(uint32_t version);
    table_ = (*reinterpret_cast<const GetTable* (*)()>(entry)())(kInterfaceVersion);
    if (table_ == nullptr)
      return Failed("Greenroom needs ONNX Runtime 1.", kInterfaceVersion, " or later");
    GR_RETURN_IF_ERROR(Try(Call::kCreateEnv, kLogOnlyFatalErrors, "greenroom", &environment_));
    return Try(Call::kCreateCpuMemoryInfo, /*allocator=*/0, /*memory=*/0, &memory_);
  }

  absl::StatusOr<Handle> NewSession(std::string_view model, int64_t rows) const {
    void* options = nullptr;
    GR_RETURN_IF_ERROR(Try(Call::kCreateSessionOptions, &options));
    const Handle owner = Own(options, Call::kReleaseSessionOptions);
    GR_RETURN_IF_ERROR(Try(Call::kSetIntraOpNumThreads, options, 1));
    GR_RETURN_IF_ERROR(Try(Call::kAddFreeDimensionOverrideByName, options, "batch", rows));
    // A model may come from anyone, and could name files to read tensors from. None is in there.
    GR_RETURN_IF_ERROR(Try(Call::kAddSessionConfigEntry, options,
                           "session.model_external_initializers_file_folder_path", "/dev/null"));
    void* session = nullptr;
    GR_RETURN_IF_ERROR(Try(Call::kCreateSessionFromArray, environment_, model.data(), model.size(),
                           options, &session));
    return Own(session, Call::kReleaseSession);
  }

  void* const* table_ = nullptr;
  void* environment_ = nullptr;
  void* memory_ = nullptr;
  absl::Status status_;

  Mutex mutex_;
  std::map<std::pair<int64_t, std::string>, std::weak_ptr<void>> sessions_ GR_GUARDED_BY(mutex_);
};

// A session, and the values that it runs on.
struct Binding {
  absl::Status Run() {
    void* result = output.get();
    return Library::Get().Try(Call::kRun, session.get(), /*options=*/nullptr, names.data(),
                              values.data(), values.size(), &kOnnxOutput, size_t{1}, &result);
  }

  Handle session;
  Handle output;
  std::vector<std::pair<std::string, Handle>> inputs;
  // Of those, as C takes them.
  std::vector<const char*> names;
  std::vector<void*> values;
};

}  // namespace

void FindWith(std::function<std::string()> find) { Finder() = std::move(find); }

absl::Status Load() { return Library::Get().status(); }

absl::StatusOr<std::function<absl::Status()>> Bind(std::string model,
                                                   const std::vector<const Column*>& inputs,
                                                   Column& output) {
  GR_RETURN_IF_ERROR(Load());
  Library& library = Library::Get();
  auto binding = std::make_shared<Binding>();
  GR_ASSIGN_OR_RETURN(binding->session, library.SessionFor(std::move(model), output.shape()[0]));
  GR_ASSIGN_OR_RETURN(binding->output, library.View(output));
  for (const Column* column : inputs) {
    GR_ASSIGN_OR_RETURN(Handle value, library.View(*column));
    binding->inputs.emplace_back(OnnxInput(binding->inputs.size()), std::move(value));
  }
  for (const auto& [name, value] : binding->inputs) {
    binding->names.push_back(name.c_str());
    binding->values.push_back(value.get());
  }
  return [binding = std::move(binding)] { return binding->Run(); };
}

}  // namespace greenroom::onnx_runtime
