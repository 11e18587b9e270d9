#include "cli/learner/spare_cores.h"

#include "common/os/machine.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"
#include "tests/support/memory_file_system.h"

namespace greenroom {
namespace {

TEST(SpareCoresTest, OnlyActorsOnThisMachineCount) {
  const Config config = Must(ParseConfig("{env: cartpole, algorithm: ppo, actors: 5000}"));
  MemoryFileSystem machine;
  const int cores = AvailableCores(machine);
  EXPECT_EQ(SpareCores(config, "127.0.0.1:0", machine), 1);
  EXPECT_EQ(SpareCores(config, "unix:/tmp/learner", machine), 1);
  EXPECT_EQ(SpareCores(config, "0.0.0.0:7000", machine), cores);
  machine.files = {{"/proc/7", ""},
                   {"/proc/7/comm", "greenroom-actor\n"},
                   {"/proc/8", ""},
                   {"/proc/8/comm", "sshd\n"}};
  EXPECT_EQ(SpareCores(config, "0.0.0.0:7000", machine), std::max(1, cores - 1));
}

}  // namespace
}  // namespace greenroom
