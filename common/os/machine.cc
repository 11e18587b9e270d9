#include "common/os/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace greenroom {
namespace {

constexpr size_t kMaxBytes = 1 << 16;

// The file's `index`-th word if that is a positive number; else infinity, as for "max" and -1.
double Limit(FileSystem& files, const Path& file, size_t index = 0) {
  const std::vector<std::string> words =
      absl::StrSplit(files.Read(file, kMaxBytes).value_or(""), absl::ByAnyChar(" \n"));
  double value = 0;
  return index < words.size() && absl::SimpleAtod(words[index], &value) && value > 0 ? value
                                                                                     : INFINITY;
}

// The folders of this process's version 2 control group and of those above it.
std::vector<Path> ControlGroups(FileSystem& files) {
  std::vector<Path> folders = {"/sys/fs/cgroup"};
  const std::string listing = files.Read("/proc/self/cgroup", kMaxBytes).value_or("");
  for (const std::string_view line : absl::StrSplit(listing, '\n')) {
    if (!line.starts_with("0::/")) continue;
    for (const Path& part : Path(line.substr(4))) folders.push_back(folders.back() / part);
  }
  return folders;
}

int CountEntries(const Path& folder) {
  const auto names = Disk().List(folder);
  return names.ok() ? static_cast<int>(names->size()) : 0;
}

}  // namespace

int AvailableCores(FileSystem& files) {
  double cores = std::thread::hardware_concurrency();
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) cores = CPU_COUNT(&set);
  const auto apply = [&](double quota, double period) {
    if (std::isfinite(period)) cores = std::min(cores, quota / period);
  };
  for (const Path& group : ControlGroups(files)) {
    apply(Limit(files, group / "cpu.max"), Limit(files, group / "cpu.max", 1));
  }
  apply(Limit(files, "/sys/fs/cgroup/cpu/cpu.cfs_quota_us"),
        Limit(files, "/sys/fs/cgroup/cpu/cpu.cfs_period_us"));
  return std::max(1, static_cast<int>(cores));
}

int64_t AvailableMemory(FileSystem& files) {
  auto bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const Path& group : ControlGroups(files)) {
    bytes = std::min(bytes, Limit(files, group / "memory.max"));
  }
  bytes = std::min(bytes, Limit(files, "/sys/fs/cgroup/memory/memory.limit_in_bytes"));
  return static_cast<int64_t>(bytes);
}

int64_t ResidentBytes() {
  const double pages = Limit(Disk(), "/proc/self/statm", 1);
  return std::isfinite(pages) ? static_cast<int64_t>(pages) * sysconf(_SC_PAGESIZE) : 0;
}

double CpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

int ThreadCount() { return CountEntries("/proc/self/task"); }

int DescriptorCount() { return CountEntries("/proc/self/fd"); }

std::string HostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace greenroom
