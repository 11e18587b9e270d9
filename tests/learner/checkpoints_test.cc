// Checkpoints on a disk that fails.
#include "learner/store/checkpoints.h"

#include "tests/support/crashing_file_system.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"
#include "tests/support/warnings.h"

namespace greenroom {
namespace {

using Fault = CrashingFileSystem::Fault;

// Every part of it tells its number.
Checkpoint Numbered(int64_t number) {
  static const auto policy = RandomPolicy(CountingEnvironment(1, 1).spec(), {"network.hidden=[2]"});
  Checkpoint checkpoint = {.progress = {.updates = number, .best_score = number},
                           .policy = *policy,
                           .trainer = {{"x", Column::Of(std::array{number})}}};
  checkpoint.policy.version.number = number;
  return checkpoint;
}

// A run's start and four saves, as the learner makes them, up to the first error.
struct FourSaves {
  FourSaves(FileSystem& disk, int64_t keep) : folder("runs/new", disk), store(folder) {
    if (!folder.Create("").ok() || !folder.TakeOver().ok()) return;
    began = true;
    for (; saved < 4; ++saved) {
      const Checkpoint checkpoint = Numbered(saved + 1);
      if (!store.SaveBest(checkpoint.policy, saved + 1).ok() || !store.Save(checkpoint, keep).ok())
        break;
    }
  }

  void ExpectWhole() const {
    const std::optional<Checkpoint> checkpoint = Must(store.Recover());
    const int64_t number = checkpoint ? checkpoint->progress.updates : 0;
    EXPECT_THAT(number, testing::AnyOf(saved, saved + 1));
    if (began) {
      EXPECT_EQ(Must(folder.TakeOver()).incarnation, 2);
    }
    if (!checkpoint || saved == 0) return;
    EXPECT_EQ(checkpoint->policy.version.number, number);
    EXPECT_TRUE(checkpoint->trainer == Numbered(number).trainer);
    EXPECT_GE(Must(store.LoadPolicy("latest")).version.number, saved);
    const int64_t best = Must(store.LoadPolicy("best")).version.number;
    EXPECT_GE(best, number);
    EXPECT_EQ(checkpoint->progress.best_score, best) << "or a worse policy could replace it";
    EXPECT_THAT(Must(folder.files().List(folder.checkpoints())),
                testing::Each(testing::EndsWith(".safetensors")));
  }

  RunFolder folder;
  CheckpointStore store;
  bool began = false;
  int64_t saved = 0;
};

class CheckpointCrashTest : public testing::TestWithParam<int64_t> {};

TEST_P(CheckpointCrashTest, ACrashAtAnyOperationLeavesTheLastCheckpointOrTheNewOne) {
  Warnings warnings;
  const auto trial = [&](CrashingFileSystem& disk, uint64_t seed) {
    const FourSaves run(disk, GetParam());
    disk.Restart(seed);
    run.ExpectWhole();
    EXPECT_EQ(warnings.Take(), "");
  };
  EXPECT_GT(AtEveryOperation(
                {Fault::kKill, Fault::kPowerCut, Fault::kUnsyncedData, Fault::kLottery}, trial),
            75);
}

TEST_P(CheckpointCrashTest, AFullDiskOrAnErrorAtAnyOperationLeavesTheLastOneAndTheNextSaveWorks) {
  const auto trial = [&](CrashingFileSystem& disk, uint64_t /*seed*/) {
    const FourSaves run(disk, GetParam());
    disk.Mend();
    run.ExpectWhole();
    ASSERT_OK(run.store.Save(Numbered(9), GetParam()));
    EXPECT_EQ(Must(run.store.Recover()).value_or(Checkpoint()).progress.updates, 9);
  };
  EXPECT_GT(AtEveryOperation({Fault::kFullDisk, Fault::kOneError}, trial), 75);
}

INSTANTIATE_TEST_SUITE_P(Keep, CheckpointCrashTest, testing::Values(1, 2));

TEST(CheckpointsTest, FallingBackWarnsAndKeepsTheBestPolicysScore) {
  CrashingFileSystem disk;
  const FourSaves run(disk, 3);
  ASSERT_OK(disk.Write(run.folder.checkpoints() / "000000000004.safetensors", "torn"));
  Warnings warnings;
  const Checkpoint checkpoint = Must(run.store.Recover()).value_or(Checkpoint());
  EXPECT_THAT(warnings.Take(), testing::ContainsRegex("damaged checkpoint: .*4.safetensors"));
  EXPECT_EQ(checkpoint.progress.updates, 3);
  EXPECT_EQ(checkpoint.progress.best_score, 4);
}

}  // namespace
}  // namespace greenroom
