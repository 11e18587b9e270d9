// One Python process that holds some environments. python/greenroom/env_worker.py is its other
// half.
#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <string>

#include "common/core/descriptor.h"
#include "common/core/process.h"
#include "envs/env_config.h"

namespace greenroom {

// Calls come in pairs, a request and its Await, so that several workers can be busy at once. After
// any error the worker is of no more use.
class PythonWorker {
 public:
  // Starts making `size` environments, whose numbers in messages begin at `first`.
  static absl::StatusOr<std::unique_ptr<PythonWorker>> Start(const EnvConfig& config, int64_t first,
                                                             int64_t size, std::stop_token stop);
  PythonWorker(const PythonWorker&) = delete;
  PythonWorker& operator=(const PythonWorker&) = delete;
  ~PythonWorker();  // Gives the environments a moment to close.

  // Fails with kFailedPrecondition if the interpreter lacks numpy or gymnasium.
  absl::StatusOr<EnvSpec> AwaitSpec();

  // Both take the whole batch, and touch only this worker's part. A seed below 0 is no seed.
  void BeginStep(std::span<const Move> moves, std::span<const int64_t> seeds,
                 const Columns& actions);
  absl::Status AwaitStep(StepResult& result);

  // Tells the process to end, without waiting for it.
  void Dismiss();

 private:
  PythonWorker(EnvConfig config, int64_t first, int64_t size, std::stop_token stop);

  absl::Status Share(const EnvSpec& spec);
  std::span<std::byte> Shared(std::string_view name) const { return arrays_.find(name)->second; }
  void Send(std::string_view message);
  absl::StatusOr<std::string> Receive();
  absl::Status ReceiveBytes(std::span<char> bytes);
  absl::Status WatchProgress();

  const EnvConfig config_;
  const int64_t first_;
  const int64_t size_;
  const std::stop_token stop_;
  Descriptor socket_;
  Descriptor memory_file_;
  std::span<std::byte> memory_;
  std::map<std::string, std::span<std::byte>, std::less<>> arrays_;
  std::unique_ptr<Process> process_;

  // Which environment the worker was last seen in, and since when.
  int64_t busy_with_ = 0;
  double busy_since_ = 0;
  double next_warning_ = 0;
  bool unresponsive_ = false;
};

}  // namespace greenroom
