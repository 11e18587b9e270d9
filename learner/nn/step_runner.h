#pragma once

#include <any>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "learner/nn/accelerator.h"
#include "learner/nn/fused/tape.h"
#include "learner/nn/nested.h"

namespace greenroom {

// Runs the named steps of an update. On a GPU, each is captured as a graph after a few calls and
// replayed from then on, so its host code no longer runs. The CPU does the same with a tape, if the
// step is small and the update allows it. So a step:
// - takes and returns tensors, nested as nested.h allows, in the same shapes on every call;
// - leaves its arguments as they are, and changes the update's state only in place;
// - reads no tensor's value on the host, and gets whatever varies through a tensor or FromHost;
// - has another name for each path that its host code can take.
class StepRunner {
 public:
  // All of it must outlive the runner.
  struct Capturing {
    Accelerator* accelerator;  // Null for the CPU's tapes.
    Collective* collective;
    // A step's first replays are checked against the plain form. If they differ, or it cannot be
    // captured, the runner warns, and runs that one step with this set to plain from then on.
    Form* form;
    Tensors state;  // All that steps may write to.
  };

  explicit StepRunner(at::Device device) : device_(device) {}

  void StartCapturing(Capturing capturing) { capturing_ = std::move(capturing); }

  // Steps may take another path from now on.
  void ForgetTapes() {
    if (tapes()) steps_.clear();
  }

  // Returns what std::invoke would, without its gradients.
  template <typename Body, typename... Arguments>
  auto Run(std::string_view name, Body body, const Arguments&... arguments) {
    using Result = std::invoke_result_t<Body, const Arguments&...>;
    if (!captures()) return std::invoke(body, arguments...);
    ++calls_;
    const std::tuple all(arguments...);
    const Tensors given = TensorsIn(all);
    if (!Suits(given)) return std::invoke(body, arguments...);
    Step& step = steps_[std::string(name)];
    const Tensors outputs = RunFlat(name, step, given, [&](const Tensors& inputs) {
      if constexpr (std::is_void_v<Result>) {
        std::apply(body, WithTensors(all, inputs));
        return Tensors();
      } else {
        Result result = MapTensors(std::apply(body, WithTensors(all, inputs)),
                                   [](const Tensor& x) { return x.detach(); });
        step.result = result;
        return TensorsIn(std::move(result));
      }
    });
    if constexpr (!std::is_void_v<Result>)
      return WithTensors(std::any_cast<Result>(step.result), outputs);
  }

  // What `make` returns on the CPU, on the device. Inside a step, it is made afresh for each call.
  Tensor FromHost(std::function<Tensor()> make);

  // The share of the calls of Run, since this was last asked, that replayed a graph.
  std::optional<double> TakeReplayedShare();

 private:
  using FlatBody = std::function<Tensors(const Tensors&)>;

  struct Step {
    int64_t calls = 0;
    bool given_up = false;
    std::vector<std::pair<Tensor, std::function<Tensor()>>> from_host;
    std::any result;  // Only its nesting matters.
    std::function<void()> replay;
    std::optional<Tape> tape;
    Tensors inputs;  // Where the graph reads and writes.
    Tensors outputs;
  };

  bool captures() const { return !capturing_.state.empty(); }
  bool tapes() const { return capturing_.accelerator == nullptr; }
  bool Suits(const Tensors& inputs) const;
  Tensors RunFlat(std::string_view name, Step& step, const Tensors& inputs, const FlatBody& body);
  Tensors RunTaped(Step& step, const FlatBody& body, const Tensors& inputs);
  Tensors RunPlain(const FlatBody& body, const Tensors& inputs) const;
  std::string Capture(Step& step, const FlatBody& body) const;
  Tensors ReplayAndCheck(std::string_view name, Step& step, const FlatBody& body);
  bool GivesUp(std::string_view name, Step& step, const std::string& fault);

  const at::Device device_;
  Capturing capturing_ = {};
  std::map<std::string, Step> steps_;
  Step* running_ = nullptr;
  size_t taken_from_host_ = 0;
  int64_t calls_ = 0;
  int64_t replays_ = 0;
};

}  // namespace greenroom
