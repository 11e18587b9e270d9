#include "tests/gpu/recorder.h"

#include <deque>

#include "ATen/ATen.h"
#include "ATen/core/dispatch/Dispatcher.h"
#include "absl/cleanup/cleanup.h"
#include "c10/core/CPUAllocator.h"
#include "torch/library.h"

#include "learner/nn/fused/node.h"

namespace greenroom {
namespace {

// A key that lies below autograd, and that LibTorch has no use for in C++.
constexpr c10::DispatchKey kKey = c10::DispatchKey::Fake;

using Tape = std::vector<std::function<void()>>;
thread_local Tape* tape = nullptr;

// Frees nothing, so that every address on a tape stays good.
class Keeper final : public c10::Allocator {
 public:
  explicit Keeper(c10::Allocator* usual) : usual_(usual) {}

  c10::DataPtr allocate(size_t bytes) override {
    void* data = kept_.emplace_back(usual_->allocate(bytes)).get();
    return {data, data, raw_deleter(), at::kCPU};
  }
  c10::DeleterFnPtr raw_deleter() const override { return c10::detail::deleteNothing; }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  c10::Allocator* usual_;
  std::deque<c10::DataPtr> kept_;
};

// The same memory, in the shape that it has now, whatever an in-place op does to that later.
torch::jit::Stack Aliases(c10::ArrayRef<c10::IValue> values) {
  torch::jit::Stack aliases = values.vec();
  for (c10::IValue& value : aliases) {
    if (value.isTensor() && value.toTensor().defined()) value = value.toTensor().tensor_data();
  }
  return aliases;
}

void CopyInto(const c10::IValue& place, const c10::IValue& value) {
  if (value.isTensorList()) {
    for (size_t i = 0; i < value.toListRef().size(); ++i)
      CopyInto(place.toListRef()[i], value.toListRef()[i]);
  } else if (value.isTensor() && value.toTensor().defined() &&
             !value.toTensor().is_alias_of(place.toTensor())) {
    place.toTensor().copy_(value.toTensor());
  }
}

void Record(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  TORCH_CHECK(
      !op.hasTag(at::Tag::data_dependent_output) && !op.hasTag(at::Tag::dynamic_output_shape),
      schema.name(), " reads a value on the host");
  const c10::impl::ExcludeDispatchKeyGuard inside(kKey);
  torch::jit::Stack arguments = Aliases(torch::jit::last(*stack, schema.arguments().size()));
  op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kKey), stack);
  tape->emplace_back([op, arguments = std::move(arguments),
                      results = Aliases(torch::jit::last(*stack, schema.returns().size()))] {
    torch::jit::Stack again = Aliases(arguments);
    op.callBoxed(again);
    for (size_t i = 0; i < results.size(); ++i) CopyInto(results[i], again[i]);
  });
}

TORCH_LIBRARY_IMPL(_, Fake, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&Record>());
}

}  // namespace

TensorMap Recorder::Upload(std::span<const Columns> parts) {
  TensorMap batch;
  for (const auto& [name, first] : parts.front()) {
    Tensors views;
    for (const Columns& part : parts) views.push_back(View(part.at(name)));
    batch[name] = at::cat(views, 1);
  }
  return batch;
}

std::function<void()> Recorder::Capture(const std::function<void()>& body) {
  c10::Allocator* usual = c10::GetCPUAllocator();
  static auto* keeper = new Keeper(usual);
  const auto recorded = std::make_shared<Tape>();
  tape = recorded.get();
  c10::SetCPUAllocator(keeper);
  launch_observer = [](const kernels::Any& kernel, int64_t count) {
    tape->emplace_back([kernel, count] { kernels::RunOnHost(kernel, count); });
  };
  const absl::Cleanup end = [&] {
    launch_observer = nullptr;
    c10::SetCPUAllocator(usual);
  };
  const c10::impl::IncludeDispatchKeyGuard recording(kKey);
  body();
  TORCH_CHECK(!recorded->empty(), "the graph is empty");
  return [this, recorded] {
    const at::AutoDispatchBelowADInplaceOrView no_autograd;
    const at::NoGradGuard no_gradients;
    for (const auto& operation : *recorded) operation();
    ++replays;
  };
}

}  // namespace greenroom
