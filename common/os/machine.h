// What this process may use of its machine.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "common/os/file_system.h"

namespace greenroom {

// Both respect the limits of the process's control group, as `files` shows them.
int AvailableCores(FileSystem& files = Disk());
int64_t AvailableMemory(FileSystem& files = Disk());

// Measures how fully the cores that this process may use are taken, by any process.
class CoreMeter {
 public:
  explicit CoreMeter(FileSystem& files = Disk()) : files_(files) { Read(); }

  // Since the last reading: the share of the time in which the cores of its affinity were busy, or
  // in which a control group's quota ran out, if that is more. A span of under half a second is too
  // coarse, and repeats the last reading. It is 0 where the system does not tell.
  double Read();

 private:
  struct Counter {
    double taken = 0;
    double total = 0;
    double share = 0;
  };

  FileSystem& files_;
  std::map<Path, Counter> counters_;  // By the file that they come from.
};

// What it does use. Each is 0 where the system does not tell.
int64_t ResidentBytes();
double CpuSeconds();
int ThreadCount();
int DescriptorCount();

std::string HostName();

}  // namespace greenroom
