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

TEST(SpareCoresTest, ALearnerMayHaveThoseOfActorsThatWaitForIt) {
  const auto waits = [](const std::string& options) {
    const Config config = Must(ParseConfig("{" + options + "}"));
    return ActorsMostlyWait(
        Must(config.algorithm->MakePlan(config, Must(MakeEnvironment(config.env, 1))->spec())));
  };
  EXPECT_TRUE(waits("env: cartpole, algorithm: ppo"));
  EXPECT_FALSE(waits("env: cartpole, algorithm: ppo, ppo: {max_lag: 1}"));
  EXPECT_FALSE(waits("env: cartpole, algorithm: dqn"));
  EXPECT_TRUE(waits("env: catch, algorithm: dqn"));
}

}  // namespace
}  // namespace greenroom
