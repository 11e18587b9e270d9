// One Python process that holds some environments. python/greenroom/worker/environments.py is its
// other half.
#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <string>

#include "common/os/spinner.h"
#include "envs/env_config.h"
#include "envs/python/interpreter.h"

namespace greenroom {

// Calls come in pairs, a request and its Await, so that several workers can be busy at once. After
// any error the worker is of no more use. Indices are those of the whole batch.
class PythonWorker {
 public:
  // Starts making at least `size` environments.
  static absl::StatusOr<std::unique_ptr<PythonWorker>> Start(const EnvConfig& config, int64_t size,
                                                             std::stop_token stop);

  // The first of them gets the index `first`. Fails with kFailedPrecondition if the interpreter
  // lacks numpy or gymnasium. The next three are known after it.
  absl::StatusOr<EnvSpec> AwaitSpec(int64_t first);
  int64_t size() const { return size_; }
  Coupling coupling() const { return coupling_; }
  const std::string& why_no_states() const { return why_no_states_; }  // Empty if it has them.

  // Both take the whole batch, and touch only this worker's part. A seed below 0 is no seed.
  void BeginStep(std::span<const Move> moves, std::span<const int64_t> seeds,
                 const Columns& actions);
  absl::Status AwaitStep(StepResult& result);

  // `places` are where this worker's environments are in `indices` and `states`.
  void BeginSave(std::span<const int64_t> indices, std::span<const size_t> places);
  absl::Status AwaitSave(std::span<const size_t> places, std::span<std::string> states);
  void BeginLoad(std::span<const int64_t> indices, std::span<const size_t> places,
                 std::span<const std::string_view> states);
  absl::Status AwaitLoad() { return Receive().status(); }

  absl::StatusOr<Frame> Render(int64_t index);

  absl::Status SetResetOptions(const Json& options);
  absl::Status KeepGoals();
  absl::StatusOr<Relabelled> Relabel(int64_t index, std::span<const Stretch> stretches,
                                     const EnvSpec& spec);

  absl::StatusOr<std::string> WrapperStatistics();
  absl::Status SetWrapperStatistics(std::string_view statistics, bool frozen);

  // Tells the process to end, without waiting for it.
  void Dismiss() { interpreter_->Dismiss(); }

 private:
  // Where each array is in shared memory. Observations and actions are in order of name.
  struct Arrays {
    std::span<std::byte> move, seed, reward, terminated, truncated, life_lost, recorded_return,
        info;
    std::vector<std::span<std::byte>> observations, actions;
    int64_t* busy_with = nullptr;
    uint8_t* spin = nullptr;  // Whether both sides wait awake in this step.
  };

  PythonWorker(EnvConfig config, int64_t size, std::stop_token stop);

  absl::Status Share(const EnvSpec& spec);
  std::string Request(const char* verb, std::span<const int64_t> indices,
                      std::span<const size_t> places) const;
  void Send(const Interpreter::Parts& parts = {});
  absl::StatusOr<Interpreter::Parts> Receive();
  absl::Status WatchProgress();

  const EnvConfig config_;
  int64_t first_ = 0;
  int64_t size_;
  Coupling coupling_ = Coupling::kNone;
  const std::stop_token stop_;
  std::unique_ptr<Interpreter> interpreter_;
  Arrays arrays_;
  std::string why_no_states_;
  bool making_ = false;  // Its imports are done, which no timeout covers.
  const bool may_spin_;
  Spinner spinner_;

  // Which environment the worker was last seen in, and since when.
  int64_t busy_with_ = 0;
  double busy_since_ = 0;
  double next_warning_ = 0;
};

}  // namespace greenroom
