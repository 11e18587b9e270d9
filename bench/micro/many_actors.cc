// Many real actors in one process, each with its own thread and connections: many_actors LEARNER
// COUNT
#include <unistd.h>

#include <iostream>
#include <thread>
#include <vector>

#include "absl/log/check.h"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/numbers.h"

#include "actor/role.h"

int main(int argc, char** argv) {
  int count = 0;
  if (argc != 3 || !absl::SimpleAtoi(argv[2], &count)) {
    std::cerr << "usage: many_actors ADDR|RUN_DIR COUNT\n";
    return 2;
  }
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverity::kWarning);
  greenroom::v1::ProcessInfo process;
  process.set_role("actor");
  process.set_pid(getpid());
  std::vector<std::jthread> actors(count);
  for (std::jthread& actor : actors) {
    actor = std::jthread([&] {
      greenroom::ActorCounters counters;
      CHECK_OK(greenroom::WorkAsActor({.learner = argv[1], .patience_seconds = 60}, process, {},
                                      counters, {}));
    });
  }
}
