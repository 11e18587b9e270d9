#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/supervisor/log_writer.h"
#include "common/os/file_system.h"
#include "common/os/process.h"

namespace greenroom {

// One supervised role: its process, which may be started again, and its log.
class Child {
 public:
  enum class Role : uint8_t { kLearner, kShard, kActor };

  Child(Role role, std::string name, Command command, Path log)
      : role_(role),
        name_(std::move(name)),
        command_(std::move(command)),
        log_path_(std::move(log)) {}

  const std::string& name() const { return name_; }
  Role role() const { return role_; }
  pid_t pid() const { return process_ ? process_->pid() : 0; }

  absl::Status Start();
  void Signal(int signal);

  // Waits up to `seconds` for the process to end, and then tells how it did.
  std::optional<Exit> Wait(double seconds);

  // Notes whether the process answered during the last `seconds`, if anything can tell. Returns how
  // long it has been frozen: stopped by a signal, or silent after it had once answered.
  double NoteAnswer(std::optional<bool> answered, double seconds);

  // Records the process's death. `progress` changes whenever the run gains something from such a
  // process. Returns how it keeps dying, or "" if it may start again.
  std::string NoteDeath(const Exit& exit, const std::string& progress);

  // Reads its notices, and returns the first line of each warning among them.
  std::vector<std::string> NewWarnings();

  // The message with which the process ended, if it gave one and that has been read.
  const std::string& LastError() const { return last_error_; }

  // Once it has ended, the last that it wrote: a few lines, and any traceback whole.
  std::string LastLines() const;

 private:
  Role role_;
  std::string name_;
  Command command_;
  Path log_path_;
  std::unique_ptr<LogWriter> log_;  // The present process's, which it outlives.
  std::unique_ptr<Process> process_;
  Descriptor notices_;
  std::string last_error_;
  double start_time_ = 0;
  RestartBudget budget_;
  bool has_answered_ = false;
  double frozen_seconds_ = 0;
  std::string progress_;  // At the last death.
  int fruitless_deaths_ = 0;
};

}  // namespace greenroom
