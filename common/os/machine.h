// What this process may use of its machine.
#pragma once

#include <cstdint>
#include <string>

#include "common/os/file_system.h"

namespace greenroom {

// Both respect the limits of the process's control group, as `files` shows them.
int AvailableCores(FileSystem& files = Disk());
int64_t AvailableMemory(FileSystem& files = Disk());

// What it does use. Each is 0 where the system does not tell.
int64_t ResidentBytes();
double CpuSeconds();
int ThreadCount();
int DescriptorCount();

std::string HostName();

}  // namespace greenroom
