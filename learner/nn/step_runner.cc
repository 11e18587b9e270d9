#include "learner/nn/step_runner.h"

#include <bit>
#include <cmath>

#include "ATen/ATen.h"
#include "absl/cleanup/cleanup.h"

#include "learner/nn/break_point.h"
#include "learner/report/warn.h"

namespace greenroom {
namespace {

// cuBLAS, cuDNN and NCCL set themselves up in these calls, which they could not do in a capture.
constexpr int64_t kWarmUps = 2;
constexpr int64_t kChecks = 2;

// A tape saves some microseconds for each operation, which count for nothing in a larger step.
constexpr size_t kMostTapedInputBytes = 1 << 20;
constexpr size_t kMostTapedBytes = 16 << 20;

size_t BytesOf(const Tensors& tensors) {
  size_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.nbytes();
  return bytes;
}

bool HaveOneShape(const Tensors& a, const Tensors& b) {
  return std::ranges::equal(a, b, std::equal_to(), &Tensor::sizes, &Tensor::sizes);
}

Tensors Clones(const Tensors& tensors) {
  return MapTensors(tensors, [](const Tensor& x) { return x.detach().clone(); });
}

// One launch copies a whole list, but only if it has one dtype and one device, and each pair has
// one dense layout. Otherwise each tensor takes a launch.
void CopyAll(const Tensors& from, const Tensors& to) {
  TORCH_CHECK(HaveOneShape(from, to), "a step's shapes must be the same on every call");
  const at::NoGradGuard no_gradients;
  std::map<std::pair<at::DeviceType, at::ScalarType>, std::pair<Tensors, Tensors>> lists;
  for (size_t i = 0; i < to.size(); ++i) {
    if (!from[i].is_contiguous() || !to[i].is_contiguous()) {
      to[i].copy_(from[i]);
      continue;
    }
    auto& [sources, targets] = lists[{to[i].device().type(), to[i].scalar_type()}];
    sources.push_back(from[i]);
    targets.push_back(to[i]);
  }
  for (const auto& [kind, list] : lists) at::_foreach_copy_(list.second, list.first);
}

// Whether `got` is near `wanted`, in proportion to how far that is from `origin`. Single numbers
// may be far apart, since Adam magnifies the rounding in a gradient near 0.
bool Agrees(const Tensor& got, const Tensor& wanted, const Tensor& origin = {}) {
  constexpr double kShare = 0.02;
  constexpr double kRounding = 1e-6;
  if (!wanted.is_floating_point()) return at::equal(got, wanted);
  const auto length = [](const Tensor& x) { return x.norm().item<double>(); };
  const double size = length(wanted);
  const double change = origin.defined() ? length(wanted - origin) : size;
  // A run that has diverged ends with an error of its own.
  return !std::isfinite(size) || length(got - wanted) <= kShare * change + kRounding * (1 + size);
}

}  // namespace

bool StepRunner::Suits(const Tensors& inputs) const {
  // A check copies the whole state.
  return !tapes() ||
         (BytesOf(inputs) <= kMostTapedInputBytes && BytesOf(capturing_.state) <= kMostTapedBytes);
}

Tensor StepRunner::FromHost(std::function<Tensor()> make) {
  if (running_ == nullptr) return SendTo(device_, make());
  auto& made = running_->from_host;
  if (running_->calls == 1) {
    Tensor first = SendTo(device_, make());
    made.emplace_back(std::move(first), std::move(make));
  }
  return made.at(taken_from_host_++).first;
}

Tensors StepRunner::RunFlat(std::string_view name, Step& step, const Tensors& inputs,
                            const FlatBody& body) {
  TORCH_CHECK(running_ == nullptr, "the step '", name, "' is inside another");
  if (tapes() && step.calls > 0 && !HaveOneShape(inputs, step.inputs)) step = {};
  running_ = &step;
  const absl::Cleanup leave = [&] { running_ = nullptr; };
  const FlatBody call = [&](const Tensors& arguments) {
    taken_from_host_ = 0;
    return body(arguments);
  };
  for (const auto& [tensor, make] : step.from_host) CopyValues(SendTo(device_, make()), tensor);
  if (tapes()) return Clones(RunTaped(step, call, inputs));
  if (step.given_up) return RunPlain(call, inputs);
  if (++step.calls <= kWarmUps) return call(inputs);

  if (step.replay) {
    CopyAll(inputs, step.inputs);
  } else {
    step.inputs = Clones(inputs);
    if (GivesUp(name, step, Capture(step, call))) return RunPlain(call, inputs);
  }
  if (step.calls <= kWarmUps + kChecks) return ReplayAndCheck(name, step, call);
  step.replay();
  ++replays_;
  return Clones(step.outputs);
}

// A replay has the bits of the call that it stands for, so that a run repeats however it is
// resumed. For that, every call gets its inputs in the same place.
Tensors StepRunner::RunTaped(Step& step, const FlatBody& body, const Tensors& inputs) {
  if (++step.calls == 1) step.inputs = Clones(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) CopyValues(inputs[i], step.inputs[i]);
  if (step.calls == kWarmUps + 1) {
    step.tape.emplace([&] { step.outputs = body(step.inputs); }, kMostTapedBytes);
    if (!step.tape->fault().empty()) step.tape.reset();
    return step.outputs;
  }
  if (!step.tape) return body(step.inputs);
  BreakScope::BreakPoint();
  if (!std::has_single_bit(static_cast<uint64_t>(step.calls))) {
    step.tape->Replay();
    ++replays_;
    return step.outputs;
  }
  // The first replay is checked, and ever fewer of the later ones.
  const Tensors& state = capturing_.state;
  const Tensors before = Clones(state);
  bool whole = true;
  try {
    step.tape->Replay();
  } catch (const c10::Error&) {  // If the fault is the step's own, it comes again below.
    whole = false;
  }
  const Tensors after = Clones(state);
  CopyAll(before, state);
  Tensors outputs = body(step.inputs);
  const auto same = [](const Tensor& a, const Tensor& b) { return at::equal(a, b); };
  if (!whole || !std::ranges::equal(after, state, same) ||
      !std::ranges::equal(step.outputs, outputs, same))
    step.tape.reset();
  return outputs;
}

std::optional<double> StepRunner::TakeReplayedShare() {
  if (calls_ == 0) return std::nullopt;
  return static_cast<double>(std::exchange(replays_, 0)) /
         static_cast<double>(std::exchange(calls_, 0));
}

Tensors StepRunner::RunPlain(const FlatBody& body, const Tensors& inputs) const {
  const Form form = std::exchange(*capturing_.form, Form::kPlain);
  const absl::Cleanup restore = [&] { *capturing_.form = form; };
  return body(inputs);
}

// Leaves the state as it was, and returns what went wrong.
std::string StepRunner::Capture(Step& step, const FlatBody& body) const {
  const Tensors before = Clones(capturing_.state);
  std::string fault;
  try {
    step.replay = capturing_.accelerator->Capture([&] { step.outputs = body(step.inputs); });
  } catch (const c10::Error& error) {
    fault = absl::StrCat("cannot be captured: ", error.what_without_backtrace());
  }
  CopyAll(before, capturing_.state);
  return fault;
}

Tensors StepRunner::ReplayAndCheck(std::string_view name, Step& step, const FlatBody& body) {
  const Tensors& state = capturing_.state;
  const Tensors before = Clones(state);
  step.replay();
  Tensors outputs = Clones(step.outputs);
  const Tensors after = Clones(state);

  CopyAll(before, state);
  Tensors plain_outputs = RunPlain(body, step.inputs);
  bool same = true;
  for (size_t i = 0; i < outputs.size(); ++i)
    same = same && Agrees(outputs[i], plain_outputs.at(i));
  for (size_t i = 0; i < state.size(); ++i) same = same && Agrees(after[i], state[i], before[i]);
  if (GivesUp(name, step, same ? "" : "differs from its plain form when it is replayed"))
    return plain_outputs;

  ++replays_;
  CopyAll(after, state);
  return outputs;
}

// Learners give up together, since their steps must make the same calls to the collective.
bool StepRunner::GivesUp(std::string_view name, Step& step, const std::string& fault) {
  const Tensor faults = at::full({}, fault.empty() ? 0 : 1, at::device(device_).dtype(at::kFloat));
  if (capturing_.collective->Mean(faults).item<float>() == 0) return false;
  Warn(absl::StrCat("the step '", name, "' ", fault.empty() ? "failed on another learner" : fault,
                    "; it goes on in plain LibTorch, without a graph"));
  // Its graph is kept, since LibTorch cannot capture into a pool that has lost its last one.
  step.given_up = true;
  return true;
}

}  // namespace greenroom
