#include "learner/nn/fused/tape.h"

#include <algorithm>

#include "ATen/ATen.h"
#include "ATen/autocast_mode.h"
#include "ATen/core/dispatch/Dispatcher.h"
#include "ATen/record_function.h"
#include "absl/cleanup/cleanup.h"

#include "learner/nn/nested.h"

namespace greenroom {
namespace {

using torch::jit::Stack;

thread_local Tape* recording = nullptr;
thread_local bool inside_a_call = false;

// The same memory, in the shape that it has now, whatever an in-place op does to that later.
c10::IValue Alias(const c10::IValue& value) {
  const auto alias = [](const Tensor& x) { return x.tensor_data(); };
  if (value.isTensor()) return MapTensors(value.toTensor(), alias);
  return value.isTensorList() ? c10::IValue(MapTensors(value.toTensorVector(), alias)) : value;
}

Stack Aliases(c10::ArrayRef<c10::IValue> values) {
  Stack aliases;
  std::ranges::transform(values, std::back_inserter(aliases), Alias);
  return aliases;
}

template <typename Visit>
void ForEachResult(c10::ArrayRef<c10::IValue> results, const Visit& visit) {
  for (const c10::IValue& value : results) {
    if (value.isTensorList()) {
      ForEachResult(value.toListRef(), visit);
    } else if (value.isTensor() && value.toTensor().defined()) {
      visit(value.toTensor());
    }
  }
}

// Whether it only makes a view, or room.
bool MovesNoNumbers(const c10::OperatorHandle& op) {
  const c10::FunctionSchema& schema = op.schema();
  const bool views =
      !schema.is_mutable() && std::ranges::any_of(schema.returns(), &c10::Argument::alias_info);
  return views || op.hasTag(at::Tag::inplace_view) || schema.name().starts_with("aten::empty");
}

// An operation that LibTorch's profiler has seen begin.
struct Call final : at::ObserverContext {
  Call(c10::OperatorHandle called, Stack given)
      : op(std::move(called)), arguments(std::move(given)) {}

  c10::OperatorHandle op;
  Stack arguments;
};

// Whether it is to be recorded as the operations that it calls, since autograd keeps what those
// make.
bool StandsForOthers(const c10::OperatorHandle& op) {
  using enum c10::DispatchKey;
  return (op.hasKernelForDispatchKey(CompositeImplicitAutograd) &&
          !op.hasKernelForDispatchKey(CPU)) ||
         (op.hasKernelForDispatchKey(AutocastCPU) && at::autocast::is_autocast_enabled(at::kCPU));
}

std::unique_ptr<at::ObserverContext> Begin(const at::RecordFunction& seen) {
  const std::optional<c10::OperatorName> name = seen.operator_name();
  if (inside_a_call || !name || Tape::Recording() == nullptr) return nullptr;
  const std::optional<c10::OperatorHandle> op = c10::Dispatcher::singleton().findOp(*name);
  if (!op || StandsForOthers(*op)) return nullptr;
  if (op->hasTag(at::Tag::data_dependent_output) || op->hasTag(at::Tag::dynamic_output_shape))
    Tape::Refuse(name->name + " reads a value on the host");
  inside_a_call = true;
  return std::make_unique<Call>(*op, Aliases(seen.inputs()));
}

void End(const at::RecordFunction& seen, at::ObserverContext* begun) {
  if (begun == nullptr) return;
  inside_a_call = false;
  Tape* tape = Tape::Recording();
  if (tape == nullptr) return;
  Tensors places;
  ForEachResult(seen.outputs(), [&](const Tensor& result) {
    places.push_back(result.tensor_data());
    tape->Keep(result);
  });
  Call& call = static_cast<Call&>(*begun);
  if (MovesNoNumbers(call.op)) return;
  tape->Add([op = call.op, arguments = std::move(call.arguments), places = std::move(places),
             stack = Stack()]() mutable {
    stack = arguments;
    op.callBoxed(stack);
    size_t next = 0;
    ForEachResult(stack, [&](const Tensor& result) {
      if (const Tensor& place = places.at(next++); !result.is_alias_of(place))
        CopyValues(result, place);
    });
    stack.clear();
  });
}

}  // namespace

Tape::Tape(absl::FunctionRef<void()> body, size_t most_bytes) : room_(most_bytes) {
  const at::CallbackHandle observer =
      at::addThreadLocalCallback(at::RecordFunctionCallback(Begin, End)
                                     .needsInputs(true)
                                     .needsOutputs(true)
                                     .scopes({at::RecordScope::FUNCTION}));
  recording = this;
  const absl::Cleanup end = [observer] {
    recording = nullptr;
    at::removeCallback(observer);
  };
  body();
}

void Tape::Replay() const {
  const at::AutoDispatchBelowADInplaceOrView no_autograd;
  const at::NoGradGuard no_gradients;
  for (const auto& work : works_) work();
}

Tape* Tape::Recording() {
  return recording != nullptr && recording->fault_.empty() ? recording : nullptr;
}

void Tape::Keep(const Tensor& fresh) {
  const c10::Storage& storage = fresh.storage();
  if (std::ranges::any_of(memory_,
                          [&](const c10::Storage& kept) { return kept.is_alias_of(storage); }))
    return;
  if (storage.nbytes() > room_) return Refuse("it takes too much memory");
  room_ -= storage.nbytes();
  memory_.push_back(storage);
}

void Tape::Refuse(std::string_view why) {
  if (Tape* tape = Recording()) tape->fault_ = why;
}

}  // namespace greenroom
