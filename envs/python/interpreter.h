// A Python process that runs one job of python/greenroom/worker/, whose channel.py describes the
// messages.
#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"

#include "common/data/json.h"
#include "common/os/descriptor.h"
#include "common/os/process.h"

namespace greenroom {

// Once a Receive has failed, all later ones fail in the same way.
class Interpreter {
 public:
  // A message's JSON, and the bytes that follow it. An empty message has no parts.
  using Parts = std::vector<std::string_view>;
  // Called now and then while a reply is awaited. An error ends the wait.
  using Watch = absl::FunctionRef<absl::Status()>;

  // `job` names a module. The calling thread must outlive the process.
  static absl::StatusOr<std::unique_ptr<Interpreter>> Start(const std::string& python,
                                                            const std::string& job);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  // How long the process may take to close its environments, before it is killed.
  static constexpr double kSecondsToClose = 10;
  ~Interpreter();

  // Maps `bytes` of zeros that the process can map too. Call it once.
  absl::StatusOr<std::span<std::byte>> Share(size_t bytes);

  // A failure shows in the next Receive, which can tell its cause.
  void Send(const Parts& parts = {});

  // Whether Receive would find something at once.
  bool HasReply() const;

  // The parts last until the next call. An error that the process reports is returned as one.
  absl::StatusOr<Parts> Receive(Watch watch);
  absl::StatusOr<Parts> Receive(const std::stop_token& stop) {
    return Receive(
        [&] { return stop.stop_requested() ? absl::CancelledError("stopped") : absl::OkStatus(); });
  }

  // Tells the process to end, without waiting for it.
  void Dismiss();

 private:
  Interpreter() = default;

  absl::StatusOr<Parts> ReceiveParts(Watch watch);
  absl::Status ReceiveBytes(std::span<char> bytes, Watch watch);

  Descriptor requests_;
  Descriptor replies_;
  Descriptor memory_file_;
  std::span<std::byte> memory_;
  std::unique_ptr<Process> process_;
  std::string buffer_;
  absl::Status failure_;
  bool unresponsive_ = false;
};

}  // namespace greenroom
