#include "replay/snapshot/shard_folders.h"

#include "common/os/folders.h"
#include "replay/snapshot/snapshot_store.h"
#include "tests/support/crashing_file_system.h"
#include "tests/support/tables.h"
#include "tests/support/warnings.h"

namespace greenroom {
namespace {

using ::testing::HasSubstr;
using Fault = CrashingFileSystem::Fault;

// The shards of one start of a run.
struct Shards {
  Path Folder(int64_t shard) const { return absl::StrCat(prefix, shard); }

  TableOptions Part() const {
    TableOptions part = {.capacity = (capacity + count - 1) / count};
    if (max_bytes) part.max_bytes = *max_bytes / count;
    return part;
  }

  // They take chunks of 5 items in turn. Returns all that they hold.
  Priorities Fill(FileSystem& disk, int64_t chunks) const {
    for (int64_t shard = 0; shard < count; ++shard) {
      Table table(Part(), 1);
      for (int64_t n = 1 + shard; n <= chunks; n += count) Put(table, n, {1, 2, 3, 4, 5});
      SnapshotStore store(disk, Folder(shard) / "table", run);
      CHECK_OK(store.Load());
      CHECK_OK(store.Save(table.Capture()));
    }
    return Held(disk);
  }

  // As a shard does, up to its first save.
  absl::Status Start(FileSystem& disk, int64_t shard) const {
    GR_RETURN_IF_ERROR(MakeFoldersDurably(disk, Folder(shard)));
    GR_ASSIGN_OR_RETURN(const auto claim,
                        ClaimShardFolder(disk, Folder(shard), {{"table", Part()}}, {run, count}));
    SnapshotStore store(disk, Folder(shard) / "table", run);
    GR_ASSIGN_OR_RETURN(const std::optional<TableImage> image, store.Load());
    Table table(Part(), 1);
    if (image) GR_RETURN_IF_ERROR(table.Restore(*image).status());
    return store.Save(table.Capture());
  }

  // Unless they start `together`, each makes its folder only once those before it have started.
  absl::Status StartAll(FileSystem& disk, bool together = true, bool backwards = false) const {
    for (int64_t shard = 0; together && shard < count; ++shard)
      GR_RETURN_IF_ERROR(MakeFoldersDurably(disk, Folder(shard)));
    for (int64_t i = 0; i < count; ++i)
      GR_RETURN_IF_ERROR(Start(disk, backwards ? count - 1 - i : i));
    return absl::OkStatus();
  }

  TableImage Image(FileSystem& disk, int64_t shard) const {
    return Must(SnapshotStore(disk, Folder(shard) / "table", run).Load()).value_or(TableImage());
  }

  Priorities Held(FileSystem& disk) const {
    Priorities all;
    for (int64_t shard = 0; shard < count; ++shard) {
      Priorities own = Contents(Image(disk, shard));
      all.merge(own);
      EXPECT_THAT(own, testing::IsEmpty()) << "these are held twice";
    }
    return all;
  }

  int64_t count = 1;
  int64_t capacity = 60;
  std::optional<int64_t> max_bytes;
  std::string prefix = "run/replay/";
  std::string run = "run";
};

TEST(ShardFoldersTest, EveryItemComesBackOnceForAnyChangeInAnyOrder) {
  for (int64_t before = 1; before <= 4; ++before) {
    for (int64_t after = 1; after <= 5; ++after) {
      for (int way = 0; way < 8; ++way) {
        SCOPED_TRACE(absl::StrCat(before, " to ", after, " in way ", way));
        CrashingFileSystem disk;
        const Priorities all = Shards{before}.Fill(disk, 24);
        ASSERT_EQ(all.size(), 60);
        const Shards now = {.count = after, .prefix = way < 4 ? "run/replay/" : "run/replay-"};
        ASSERT_OK(now.StartAll(disk, way % 2 == 0, way % 4 > 1));
        EXPECT_EQ(now.Held(disk), all);
        ASSERT_OK(Shards{before}.StartAll(disk));
        EXPECT_EQ(Shards{before}.Held(disk), all);
      }
    }
  }
}

TEST(ShardFoldersTest, SharesAreEvenAndOldestFirstAndARetiredFolderIsEmptied) {
  CrashingFileSystem disk;
  Shards{3, 6000}.Fill(disk, 12);
  const Shards now = {2, 6000};
  ASSERT_OK(now.StartAll(disk));
  EXPECT_EQ(now.Image(disk, 0).items.size(), 30);
  EXPECT_THAT(Must(disk.List("run/replay/2/table")), testing::IsEmpty());

  const Shards one = {1, 6000};
  ASSERT_OK(one.StartAll(disk));
  Table half({.capacity = 30}, 1);
  ASSERT_OK(half.Restore(one.Image(disk, 0)));
  EXPECT_EQ(Contents(half).begin()->first, 70);
}

TEST(ShardFoldersTest, WhatDoesNotFitIsEvictedAndCounted) {
  CrashingFileSystem disk;
  Warnings warnings;
  Shards{2}.Fill(disk, 12);
  const Shards now = {3, 30};
  ASSERT_OK(now.StartAll(disk));
  EXPECT_THAT(warnings.Take(), HasSubstr("room for 30 of its 60 items"));
  EXPECT_EQ(now.Held(disk).size(), 30);
  EXPECT_EQ(now.Held(disk).begin()->first, 70);
}

TEST(ShardFoldersTest, BytesAreSharedOutToo) {
  Table table({}, 1);
  Put(table, 1, {1, 2, 3, 4, 5});
  const int64_t bytes = 12 * table.stats().bytes;
  for (const bool together : {true, false}) {
    CrashingFileSystem disk;
    const Priorities all = Shards{1, 6000, bytes}.Fill(disk, 20);
    ASSERT_EQ(all.size(), 60);
    const Shards now = {3, 18'000, bytes};
    ASSERT_OK(now.StartAll(disk, together));
    EXPECT_EQ(now.Held(disk), all);
  }
}

TEST(ShardFoldersTest, ACrashAtAnyOperationLosesNothingAndDoublesNothing) {
  for (const Fault fault : {Fault::kKill, Fault::kPowerCut, Fault::kUnsyncedData, Fault::kLottery,
                            Fault::kFullDisk, Fault::kOneError}) {
    for (const auto& [before, after] : {std::pair(3, 2), std::pair(1, 3)}) {
      bool struck = true;
      for (int64_t cut = 0; struck && !HasFailure(); ++cut) {
        SCOPED_TRACE(absl::StrCat(before, " shards, fault ", static_cast<int>(fault), " at ", cut));
        CrashingFileSystem disk;
        const Priorities all = Shards{before}.Fill(disk, 12);
        disk.FailAfter(cut, fault);
        Shards{after}.StartAll(disk, /*together=*/false).IgnoreError();
        struck = disk.struck();
        disk.Restart(cut);
        // The next start may have yet another number.
        const Shards next = {1 + cut % 4};
        ASSERT_OK(next.StartAll(disk, /*together=*/true, /*backwards=*/true));
        EXPECT_EQ(next.Held(disk), all);
      }
    }
  }
}

TEST(ShardFoldersTest, TheSameShardsRewriteNothing) {
  CrashingFileSystem disk;
  const Shards same = {2};
  same.Fill(disk, 12);
  const std::vector<std::string> names = Must(disk.List("run/replay/1/table"));
  ASSERT_OK(same.Start(disk, 0));
  EXPECT_EQ(Must(disk.List("run/replay/1/table")), names);
}

TEST(ShardFoldersTest, AFolderThatIsInUseOrAnotherRunsIsLeftAlone) {
  const Path root = Path(testing::TempDir()) / absl::StrCat("shards-", UniqueId());
  const Shards two = {.count = 2, .prefix = root / "replay/"};
  const Shards one = {.prefix = two.prefix};
  const Shards stranger = {.prefix = root / "replay-", .run = "other"};
  const Priorities all = two.Fill(Disk(), 12);
  const Priorities theirs = stranger.Fill(Disk(), 3);
  {
    const auto claim =
        Must(ClaimShardFolder(Disk(), two.Folder(1), {{"table", two.Part()}}, {"run", 2}));
    EXPECT_OK(one.StartAll(Disk()));
    EXPECT_EQ(two.Image(Disk(), 1).items.size(), 30);
  }
  EXPECT_OK(one.StartAll(Disk()));
  EXPECT_EQ(one.Held(Disk()), all);
  EXPECT_EQ(stranger.Held(Disk()), theirs);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace greenroom
