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

using Words = std::vector<std::string>;

std::vector<Words> ReadLines(FileSystem& files, const Path& file) {
  // /proc/stat has a line for each core, and a number for each interrupt.
  const std::string text = files.Read(file, size_t{1} << 22).value_or("");
  std::vector<Words> lines;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    Words words = absl::StrSplit(line, ' ', absl::SkipEmpty());
    if (words.size() > 1) lines.push_back(std::move(words));
  }
  return lines;
}

double NumberIn(const std::string& word) {
  double value = 0;
  return absl::SimpleAtod(word, &value) ? value : 0;
}

struct Usage {
  double taken = 0;
  double total = 0;
};

// In ticks of 10 ms, for the mean core of this process's affinity.
Usage CoreTicks(FileSystem& files, const Path& file) {
  // The columns after these count guests' time a second time.
  constexpr size_t kIdle = 4, kWaitingForDisk = 5, kLast = 8;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return {};
  Usage usage;
  double cores = 0;
  for (const Words& words : ReadLines(files, file)) {
    size_t core = 0;
    if (words.size() <= kLast || !words[0].starts_with("cpu") ||
        !absl::SimpleAtoi(words[0].substr(3), &core) || !CPU_ISSET(core, &allowed)) {
      continue;
    }
    cores += 1;
    for (size_t i = 1; i <= kLast; ++i) {
      usage.total += NumberIn(words[i]);
      if (i != kIdle && i != kWaitingForDisk) usage.taken += NumberIn(words[i]);
    }
  }
  return cores > 0 ? Usage{usage.taken / cores, usage.total / cores} : Usage{};
}

// A quota's periods, which are usually of 100 ms, and those in which it ran out.
Usage QuotaPeriods(FileSystem& files, const Path& file) {
  Usage usage;
  for (const Words& words : ReadLines(files, file)) {
    if (words[0] == "nr_throttled") usage.taken = NumberIn(words[1]);
    if (words[0] == "nr_periods") usage.total = NumberIn(words[1]);
  }
  return usage;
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

double CoreMeter::Read() {
  constexpr double kLeastTicks = 50, kLeastPeriods = 5;
  double most = 0;
  const auto follow = [&](const Path& file, auto read, double least) {
    const Usage now = read(files_, file);
    Counter& last = counters_.try_emplace(file, Counter{now.taken, now.total, 0}).first->second;
    if (const double span = now.total - last.total; span >= least || span < 0) {
      last = {now.taken, now.total, span < 0 ? 0 : (now.taken - last.taken) / span};
    }
    most = std::max(most, last.share);
  };
  follow("/proc/stat", CoreTicks, kLeastTicks);
  for (const Path& group : ControlGroups(files_)) {
    follow(group / "cpu.stat", QuotaPeriods, kLeastPeriods);
  }
  follow("/sys/fs/cgroup/cpu/cpu.stat", QuotaPeriods, kLeastPeriods);
  return std::min(1.0, most);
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
