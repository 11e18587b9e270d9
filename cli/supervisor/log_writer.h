// A role prints into a pipe, and `greenroom write-log` copies that to a LogFile. It is a process of
// its own, so nothing is lost when the role crashes, or when the supervisor is paused or killed.
#pragma once

#include <memory>
#include <string>

#include "common/os/descriptor.h"
#include "common/os/file_system.h"
#include "common/os/process.h"

namespace greenroom {

// The command. It copies standard input until that ends, whatever signals ask it to stop. If its
// standard output is a LogWriter's socket, it sends its tail there.
absl::Status WriteLog(const Path& file);

// The supervisor's end of one such process. Not thread-safe.
class LogWriter {
 public:
  // `input` is the end of a pipe from which it is to read.
  static absl::StatusOr<std::unique_ptr<LogWriter>> Start(const Path& file, Descriptor input);
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  ~LogWriter() { Finish(); }

  // Starts the process again if it has died, which would leave the role blocked on a full pipe.
  void KeepRunning();

  // Waits until all that is in the pipe has been written, and ends the process.
  void Finish();

  // After Finish, the last 64 KiB that passed.
  const std::string& tail() const { return tail_; }

 private:
  LogWriter(Path file, Descriptor input) : file_(std::move(file)), input_(std::move(input)) {}

  absl::Status Launch();
  void ReadTail();

  const Path file_;
  Descriptor input_;
  Descriptor reports_;
  std::unique_ptr<Process> process_;  // Null once it has finished.
  double start_time_ = 0;
  RestartBudget budget_;
  std::string tail_;
};

}  // namespace greenroom
