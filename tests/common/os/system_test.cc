// Processes, and the machine's limits.
#include <sched.h>

#include "absl/strings/str_cat.h"

#include "common/os/descriptor.h"
#include "common/os/machine.h"
#include "common/os/process.h"
#include "tests/support/matchers.h"
#include "tests/support/memory_file_system.h"

namespace greenroom {
namespace {

std::string HowItEnds(const Command& command) {
  return Must(Process::Start(command))->Wait(60).value_or(Exit{.code = -1}).ToString();
}

TEST(ProcessTest, TellsHowAChildEnded) {
  EXPECT_EQ(HowItEnds({{"sh", "-c", "exit 3"}}), "exited with status 3");
  EXPECT_THAT(HowItEnds({{"sh", "-c", "kill -9 $$"}}), testing::HasSubstr("signal 9"));
  EXPECT_TRUE(absl::IsNotFound(Process::Start({{"/no/such/program"}}).status()));
}

TEST(ProcessTest, DefaultVariablesYieldToTheUsers) {
  EXPECT_EQ(
      HowItEnds({.arguments = {"sh", "-c", R"([ "$PATH" != x ] && exit $GREENROOM_TEST_CODE)"},
                 .default_variables = {"GREENROOM_TEST_CODE=4", "PATH=x"}}),
      "exited with status 4");
}

TEST(RestartBudgetTest, ALongLifeClearsEarlierDeaths) {
  RestartBudget budget;
  for (int round = 0; round < 3; ++round) {
    ASSERT_TRUE(budget.Allows(RestartBudget::kHealthySeconds));
    for (int i = 1; i < RestartBudget::kMaxDeaths; ++i) ASSERT_TRUE(budget.Allows(0));
  }
  EXPECT_FALSE(budget.Allows(0));
}

TEST(MachineTest, ControlGroupsAboveTheProcessLimitItToo) {
  MemoryFileSystem disk;
  const int all_cores = AvailableCores(disk);
  disk.files = {{"/proc/self/cgroup", "0::/job/step\n"},
                {"/sys/fs/cgroup/job/step/cpu.max", "max 100000\n"},
                {"/sys/fs/cgroup/job/step/memory.max", "max\n"},
                {"/sys/fs/cgroup/job/memory.max", "1000000\n"}};
  EXPECT_EQ(AvailableCores(disk), all_cores);
  EXPECT_EQ(AvailableMemory(disk), 1'000'000);
  disk.files["/sys/fs/cgroup/job/cpu.max"] = "150000 100000\n";
  EXPECT_EQ(AvailableCores(disk), 1);
}

TEST(CoreMeterTest, CountsOnlyTheCoresThatItMayUse) {
  MemoryFileSystem disk;
  const int own = sched_getcpu();
  const auto set = [&](int busy, int idle) {
    disk.files["/proc/stat"] =
        absl::StrCat("cpu  1 0 0 ", 9 * busy, " 0 0 0 0 0 0\ncpu", own, " ", busy, " 0 0 ", idle,
                     " 0 0 0 0 0 0\ncpu99999 0 0 0 ", busy + idle, " 0 0 0 0 0 0\n");
  };
  set(1000, 9000);
  CoreMeter meter(disk);
  set(1095, 9005);
  EXPECT_DOUBLE_EQ(meter.Read(), 0.95);
  set(1095, 9010);  // Too short to tell.
  EXPECT_DOUBLE_EQ(meter.Read(), 0.95);
  set(1115, 9085);
  EXPECT_DOUBLE_EQ(meter.Read(), 0.2);
}

TEST(CoreMeterTest, AQuotaThatRunsOutLeavesNoCore) {
  for (const char* file : {"/sys/fs/cgroup/job/cpu.stat", "/sys/fs/cgroup/cpu/cpu.stat"}) {
    MemoryFileSystem disk;
    disk.files = {{"/proc/self/cgroup", "0::/job/step\n"},
                  {file, "nr_periods 100\nnr_throttled 7\n"}};
    CoreMeter meter(disk);
    EXPECT_EQ(meter.Read(), 0);
    disk.files[file] = "nr_periods 110\nnr_throttled 17\n";
    EXPECT_EQ(meter.Read(), 1);
  }
}

// A shard then goes on without the folder that it shares with the others.
TEST(SystemErrorTest, TellsAFolderThatMayNotBeWrittenFromOtherFaults) {
  for (const int number : {EACCES, EPERM, EROFS})
    EXPECT_TRUE(absl::IsPermissionDenied(SystemError("cannot create", number))) << number;
  EXPECT_FALSE(absl::IsPermissionDenied(SystemError("cannot create", ENOSPC)));
}

}  // namespace
}  // namespace greenroom
