// Child processes that never outlive their parent.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/core/status.h"

namespace greenroom {

struct Command {
  std::vector<std::string> arguments;  // The first is looked up on PATH. No shell is involved.
  std::vector<std::pair<int, int>> descriptors;  // (ours, the number that it has in the child)
  std::vector<std::string> default_variables;    // "NAME=value", unless NAME is already set.
  int orphan_signal = SIGKILL;                   // What the child gets when its parent dies.
};

struct Exit {
  int code = 0;
  int signal = 0;

  bool clean() const { return code == 0 && signal == 0; }
  std::string ToString() const;  // "exited with status 1", "was killed by signal 9 (Killed)"
};

// A child, in a process group of its own, so that Ctrl-C reaches only its parent. Not thread-safe.
class Process {
 public:
  // The calling thread must outlive the child: Linux sends the orphan signal when the thread ends.
  // Fails with kNotFound if there is no such program.
  static absl::StatusOr<std::unique_ptr<Process>> Start(const Command& command);

  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();  // Kills the child if it still runs.

  pid_t pid() const { return pid_; }
  void Signal(int signal);
  bool IsStopped() const;  // By a signal such as SIGSTOP.

  // Waits up to `seconds` for the child to end. What it left running in its group is then killed.
  std::optional<Exit> Wait(double seconds);

 private:
  explicit Process(pid_t pid) : pid_(pid) {}
  void KillGroupAndReap();

  pid_t pid_;
  std::optional<Exit> exit_;
};

// Tells a part that died now and then from one that keeps dying.
class RestartBudget {
 public:
  static constexpr int kMaxDeaths = 5;
  static constexpr double kHealthySeconds = 10;

  // Records a death after `lifetime` seconds of work. False at the kMaxDeaths-th early one in a
  // row.
  bool Allows(double lifetime) {
    deaths_ = lifetime >= kHealthySeconds ? 0 : deaths_ + 1;
    return deaths_ < kMaxDeaths;
  }

 private:
  int deaths_ = 0;
};

}  // namespace greenroom
