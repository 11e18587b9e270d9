#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/core/descriptor.h"
#include "common/core/file_system.h"
#include "common/core/process.h"

namespace greenroom {

// One supervised role: its process, which may be started again, and its log.
class Child {
 public:
  Child(std::string name, Command command, Path log)
      : name_(std::move(name)), command_(std::move(command)), log_path_(std::move(log)) {}

  const std::string& name() const { return name_; }
  absl::Status Start();
  void Signal(int signal);

  // Waits up to `seconds` for the process to end, and then tells how it did.
  std::optional<Exit> Wait(double seconds);

  // Records the process's death. False if it keeps dying.
  bool MayRestart();

  // The warnings that it has logged since the last call.
  std::vector<std::string> NewWarnings();

  // The message with which the process ended, if it gave one.
  std::string LastError() const;

  // The end of what the process wrote: a few lines, and any traceback whole.
  std::string LastLines() const;

 private:
  std::string ReadLog(off_t from) const;  // At most the last megabyte.

  std::string name_;
  Command command_;
  Path log_path_;
  Descriptor log_;
  off_t start_offset_ = 0;  // Where the present process's output begins.
  off_t read_offset_ = 0;
  std::unique_ptr<Process> process_;
  double start_time_ = 0;
  RestartBudget budget_;
};

}  // namespace greenroom
