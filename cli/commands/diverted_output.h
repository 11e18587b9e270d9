#pragma once

#include <fcntl.h>

#include <cstdio>

#include "common/os/descriptor.h"

namespace greenroom {

// While it lives, standard output goes to standard error. So what a plugin prints does not mix with
// a command's answer.
class DivertedOutput {
 public:
  DivertedOutput() { Redirect(STDERR_FILENO); }
  DivertedOutput(const DivertedOutput&) = delete;
  DivertedOutput& operator=(const DivertedOutput&) = delete;
  ~DivertedOutput() { Redirect(original_.get()); }

 private:
  static void Redirect(int to) {
    std::fflush(stdout);
    dup2(to, STDOUT_FILENO);
  }

  const Descriptor original_{fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
};

}  // namespace greenroom
