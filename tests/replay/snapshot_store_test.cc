#include "replay/snapshot/snapshot_store.h"

#include "common/data/safetensors.h"
#include "tests/support/crashing_file_system.h"
#include "tests/support/memory_file_system.h"
#include "tests/support/tables.h"
#include "tests/support/warnings.h"

namespace greenroom {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using Fault = CrashingFileSystem::Fault;

constexpr const char* kFolder = "shard/table";

SnapshotStore Loaded(FileSystem& disk) {
  SnapshotStore store(disk, kFolder, "run");
  CHECK_OK(store.Load());
  return store;
}

Priorities Reopened(FileSystem& disk) {
  return Contents(Must(SnapshotStore(disk, kFolder, "run").Load()).value_or(TableImage()));
}

class SnapshotStoreTest : public testing::Test {
 protected:
  // Snapshot n, from 1, adds chunk n as the pack 2n - 1, and has the index 2n.
  void SaveChunks(int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      Put(table, ++chunks, {1, 2});
      ASSERT_OK(store.Save(table.Capture()));
      saved.push_back(Contents(table));
    }
  }

  static Path File(const char* kind, int64_t number) {
    return Path(kFolder) /
           absl::StrCat(kind, "-", absl::Dec(number, absl::kZeroPad12), ".safetensors");
  }

  std::vector<Path> Packs() {
    std::vector<Path> packs;
    for (const auto& [path, bytes] : disk.files) {
      if (path.filename().string().starts_with("pack-")) packs.push_back(path);
    }
    return packs;
  }

  size_t ChunksOnDisk() {
    size_t count = 0;
    for (const Path& pack : Packs()) {
      count += Must(DecodeArchive({"greenroom.snapshot_pack"}, disk.files[pack]))
                   .columns["extents"]
                   .shape()[0];
    }
    return count;
  }

  MemoryFileSystem disk;
  SnapshotStore store = Loaded(disk);
  Table table{{.capacity = 8}, 1};
  int64_t chunks = 0;
  std::vector<Priorities> saved;
  Warnings warnings;
};

TEST_F(SnapshotStoreTest, EachChunkIsWrittenOnceAndRemovedOnceNoKeptSnapshotHasIt) {
  SaveChunks(4);
  EXPECT_EQ(ChunksOnDisk(), 4);
  SaveChunks(20);
  EXPECT_EQ(ChunksOnDisk(), 4 + SnapshotStore::kKept - 1);
  EXPECT_EQ(disk.files.size(), Packs().size() + SnapshotStore::kKept);
  EXPECT_EQ(Reopened(disk), saved.back());
  EXPECT_EQ(warnings.Take(), "");
}

TEST_F(SnapshotStoreTest, AfterARestoreNewPrioritiesAreSavedWithoutTheirChunks) {
  SaveChunks(2);
  const std::vector<Path> packs = Packs();
  SnapshotStore again(disk, kFolder, "run");
  Table restored({.sampler = "fifo"}, 1);
  ASSERT_OK(restored.Restore(Must(again.Load()).value_or(TableImage())));
  const Samples oldest = Must(restored.Sample(1, 0));
  ASSERT_OK(restored.UpdatePriorities(oldest.boot, oldest.keys, {{7}}));
  ASSERT_OK(again.Save(restored.Capture()));
  EXPECT_EQ(Packs(), packs);
  EXPECT_EQ(Reopened(disk), (Priorities{{10, 7}, {11, 2}, {20, 1}, {21, 2}}));
}

TEST_F(SnapshotStoreTest, ChunksThatOutliveTheirNeighboursDoNotFillTheDisk) {
  Table choosy({.capacity = 40, .evictor = "min_heap"}, 1);
  for (int round = 0; round < 30; ++round) {
    for (int i = 0; i < 40; ++i) Put(choosy, ++chunks, {i == 0 ? 9.0F : 1.0F});
    ASSERT_OK(store.Save(choosy.Capture()));
    ASSERT_LE(ChunksOnDisk(), 40 * (4 + SnapshotStore::kKept));
  }
  EXPECT_EQ(Reopened(disk), Contents(choosy));
}

TEST_F(SnapshotStoreTest, ADamagedNewestIndexYieldsToTheOneBefore) {
  SaveChunks(3);
  disk.files[File("index", 6)].back() ^= 1;
  EXPECT_EQ(Reopened(disk), saved[1]);
  EXPECT_THAT(warnings.Take(), AllOf(HasSubstr("falling back on " + File("index", 4).string()),
                                     HasSubstr("6.safetensors: the checksum does not match")));
  ASSERT_OK(Loaded(disk).Save(table.Capture()));
  EXPECT_EQ(Reopened(disk), saved[2]);
  EXPECT_TRUE(disk.Exists(File("index", 6) += ".damaged"));
  EXPECT_EQ(warnings.Take(), "");
}

TEST_F(SnapshotStoreTest, APackThatIsCutShortMissingOrAnothersYieldsToTheSnapshotBefore) {
  SaveChunks(3);
  const auto whole = disk.files;
  disk.files[File("pack", 5)].pop_back();
  EXPECT_EQ(Reopened(disk), saved[1]);
  EXPECT_THAT(warnings.Take(), HasSubstr("damaged snapshot file: " + File("pack", 5).string()));
  disk.files = whole;
  disk.files.erase(File("pack", 5));
  EXPECT_EQ(Reopened(disk), saved[1]);
  EXPECT_THAT(warnings.Take(), HasSubstr("it is missing"));
  disk.files = whole;
  disk.files[File("pack", 5)] = disk.files[File("pack", 3)];
  EXPECT_EQ(Reopened(disk), saved[1]);
  EXPECT_THAT(warnings.Take(), HasSubstr("it belongs to another snapshot"));
}

TEST_F(SnapshotStoreTest, APackThatEverySnapshotNeedsCostsOnlyItsOwnItems) {
  SaveChunks(3);
  disk.files[File("pack", 1)].back() ^= 1;
  EXPECT_EQ(Reopened(disk), (Priorities{{20, 1}, {21, 2}, {30, 1}, {31, 2}}));
  EXPECT_THAT(warnings.Take(), HasSubstr("of whose 6 items 4 can be read"));
}

TEST_F(SnapshotStoreTest, WithNoIndexLeftItStartsEmptyAndDeletesNothing) {
  SaveChunks(1);
  disk.files[File("index", 2)].clear();
  disk.files[Path(kFolder) / "notes.txt"] = "the user's";
  SnapshotStore again = Loaded(disk);
  EXPECT_THAT(warnings.Take(), HasSubstr("can be read, so it starts empty"));
  for (int i = 0; i < 5; ++i) ASSERT_OK(again.Save(table.Capture()));
  EXPECT_TRUE(disk.Exists(File("index", 2) += ".damaged"));
  EXPECT_TRUE(disk.Exists(File("pack", 1) += ".damaged"));
  EXPECT_TRUE(disk.Exists(Path(kFolder) / "notes.txt"));
}

TEST_F(SnapshotStoreTest, ANewerFormatOrAnotherRunIsRefusedByNameAndLeftAsItIs) {
  SaveChunks(2);
  const auto expect_refusal = [&](const char* run_id, const char* text) {
    const auto before = disk.files;
    EXPECT_ERROR(SnapshotStore(disk, kFolder, run_id).Load(), text);
    EXPECT_TRUE(disk.files == before);
  };
  expect_refusal("other", "a snapshot of run run, and this is run other");
  expect_refusal("", "and this is a server outside any run");
  disk.files[File("pack", 3)] = EncodeArchive({"greenroom.snapshot_pack", 2}, {}, {});
  expect_refusal("run", "greenroom.snapshot_pack version 2 needs a newer Greenroom");
  disk.files[File("index", 4)] = EncodeArchive({"greenroom.snapshot", 2}, {}, {});
  expect_refusal("run", "greenroom.snapshot version 2 needs a newer Greenroom");
}

TEST_F(SnapshotStoreTest, TheStoredVersion1SnapshotOpens) {
  const Path stored = Path(GREENROOM_TEST_DATA) / "snapshot-v1/images";
  for (const std::string& name : Must(Disk().List(stored)))
    disk.files[Path(kFolder) / name] = Must(Disk().Read(stored / name, 1 << 20));
  Table restored(ImageOptions(), 1);
  const TableImage image = Must(SnapshotStore(disk, kFolder, "").Load()).value_or(TableImage());
  EXPECT_EQ(Must(restored.Restore(image)), "");
  EXPECT_EQ(warnings.Take(), "");
  Table expected(ImageOptions(), 1);
  for (const uint64_t sequence : {1, 2}) {
    Chunk chunk = ImageChunk(sequence);
    ASSERT_OK(expected.Insert(chunk, 0));
    ASSERT_OK(restored.Insert(chunk = ImageChunk(sequence), 0));
    EXPECT_EQ(restored.stats().items, 10);
  }
  EXPECT_TRUE(Must(restored.Sample(100, 0)).columns == Must(expected.Sample(100, 0)).columns);
}

// Five saves of two packs each, by which time old indexes and packs are being removed.
struct FiveSaves {
  explicit FiveSaves(FileSystem& disk) : store(disk, kFolder, "run", /*pack_bytes=*/1) {
    loaded = store.Load().ok();
    for (int64_t n = 1; loaded && n <= 10; n += 2) {
      Put(table, n, {1, 2});
      Put(table, n + 1, {3});
      attempted = Contents(table);
      if (!store.Save(table.Capture()).ok()) break;
      saved = attempted;
    }
  }

  SnapshotStore store;
  Table table{{.capacity = 4}, 1};
  bool loaded = false;
  Priorities saved;
  Priorities attempted;
};

TEST(SnapshotCrashTest, ACrashAtAnyOperationLeavesTheLastSnapshotOrTheNewOne) {
  Warnings warnings;
  const auto trial = [&](CrashingFileSystem& disk, uint64_t seed) {
    const FiveSaves run(disk);
    disk.Restart(seed);
    EXPECT_THAT(Reopened(disk), testing::AnyOf(run.saved, run.attempted));
    EXPECT_EQ(warnings.Take(), "");
    SnapshotStore store = Loaded(disk);
    const TableImage image = run.table.Capture();
    for (size_t i = 0; i < SnapshotStore::kKept; ++i) ASSERT_OK(store.Save(image));
    EXPECT_EQ(Must(disk.List(kFolder)).size(), SnapshotStore::kKept + (image.items.empty() ? 0 : 1))
        << "what the crash left behind is removed";
  };
  EXPECT_GT(AtEveryOperation(
                {Fault::kKill, Fault::kPowerCut, Fault::kUnsyncedData, Fault::kLottery}, trial),
            75);
}

TEST(SnapshotCrashTest, EveryOlderSnapshotThatACrashLeavesIsWholeToo) {
  Warnings warnings;
  AtEveryOperation({Fault::kLottery}, [&](CrashingFileSystem& disk, uint64_t seed) {
    const FiveSaves run(disk);
    disk.Restart(seed);
    std::vector<std::string> names = disk.List(kFolder).value_or(std::vector<std::string>());
    for (std::ranges::reverse(names); const std::string& name : names) {
      if (!name.starts_with("index-") || !name.ends_with(".safetensors")) continue;
      EXPECT_EQ(Reopened(disk).size(), name.ends_with("03.safetensors") ? 3 : 4);
      ASSERT_OK(disk.Remove(Path(kFolder) / name));
    }
    EXPECT_EQ(warnings.Take(), "");
  });
}

TEST(SnapshotCrashTest, AFullDiskOrAnErrorAtAnyOperationLeavesTheLastSnapshotAndTheNextSaveWorks) {
  Warnings warnings;
  const auto trial = [&](CrashingFileSystem& disk, uint64_t /*seed*/) {
    FiveSaves run(disk);
    disk.Mend();
    EXPECT_THAT(Reopened(disk), testing::AnyOf(run.saved, run.attempted));
    if (!run.loaded) return;
    ASSERT_OK(run.store.Save(run.table.Capture()));
    EXPECT_EQ(Reopened(disk), run.attempted);
    EXPECT_EQ(warnings.Take(), "");
  };
  EXPECT_GT(AtEveryOperation({Fault::kFullDisk, Fault::kOneError}, trial), 75);
}

TEST(SnapshotCrashTest, ASaveThatFindsTheDiskFullGivesItsRoomBack) {
  CrashingFileSystem disk;
  FiveSaves run(disk);
  const std::vector<std::string> before = Must(disk.List(kFolder));
  Put(run.table, 11, {1});
  Put(run.table, 12, {1});
  disk.FailAfter(6, Fault::kFullDisk);  // In the second pack.
  EXPECT_ERROR(run.store.Save(run.table.Capture()), "No space left");
  EXPECT_EQ(Must(disk.List(kFolder)), before);
}

}  // namespace
}  // namespace greenroom
