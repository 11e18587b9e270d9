// What a learner's process has to compute with.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace greenroom {

struct Hardware {
  // This process's. Without `cuda`, it has no GPU.
  static Hardware Find(int cores, bool cuda);

  std::string Name() const;  // "process 12 on a"

  std::string host;
  int64_t pid = 0;
  int cores = 1;  // Rank 0 counts only those that actors leave.
  // The UUID of cuda:0, of cuda:1, and so on. Schedulers and containers number a process's GPUs
  // afresh, so only these tell whether two learners see the same one.
  std::vector<std::string> gpus;
};

}  // namespace greenroom
