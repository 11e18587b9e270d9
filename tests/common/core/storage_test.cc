// Archives, durable files and run folders.
#include <fstream>

#include "common/core/random.h"
#include "common/data/safetensors.h"
#include "common/os/run_folder.h"
#include "tests/support/matchers.h"
#include "tests/support/memory_file_system.h"

namespace greenroom {
namespace {

constexpr Format kFormat = {"test", 2};

Columns Sample() {
  return {{"a", Column::Of(std::vector<uint8_t>{1, 2, 3})},
          {"b/c", Column::Of(std::vector{1.5, -2.0})},
          {"empty", Column()},
          {"scalar", Column({DType::kInt64, {}})}};
}

TEST(ArchiveTest, ReadsBackWhatWasWritten) {
  Archive archive =
      Must(DecodeArchive(kFormat, EncodeArchive(kFormat, {{"key", "value"}}, Sample())));
  EXPECT_EQ(archive.columns, Sample());
  EXPECT_EQ(archive.metadata["key"], "value");
}

TEST(ArchiveTest, NoticesEveryCutAndEveryChangedByte) {
  const std::string bytes = EncodeArchive(kFormat, {{"key", "value"}}, Sample());
  for (size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_FALSE(DecodeArchive(kFormat, bytes.substr(0, i)).ok()) << i;
    std::string changed = bytes;
    changed[i] ^= 1;
    // The empty column's offsets may move without changing what the file means.
    const absl::StatusOr<Archive> archive = DecodeArchive(kFormat, changed);
    EXPECT_TRUE(!archive.ok() ||
                (archive->columns == Sample() && archive->metadata.at("key") == "value"))
        << i;
  }
}

TEST(ArchiveTest, ReadsOlderVersionsAndRefusesNewerOnesByName) {
  EXPECT_OK(DecodeArchive(kFormat, EncodeArchive({"test", 1}, {}, {})));
  EXPECT_ERROR(DecodeArchive(kFormat, EncodeArchive({"test", 3}, {}, {})),
               "test version 3 needs a newer Greenroom");
  EXPECT_ERROR(DecodeArchive(kFormat, EncodeArchive({"other", 1}, {}, {})),
               "not in the format test");
}

TEST(ColumnTest, RefusesShapesThatOverflowOrDoNotMatch) {
  EXPECT_ERROR(Column::FromBytes({DType::kFloat32, {int64_t{1} << 32, int64_t{1} << 32}}, ""),
               "bad shape");
  EXPECT_ERROR(Column::FromBytes({DType::kFloat32, {-1}}, ""), "bad shape");
  EXPECT_ERROR(Column::FromBytes({DType::kFloat32, {2}}, "1234"), "takes 8 bytes, not 4");
}

TEST(FileSystemTest, AFullDiskLeavesTheOldFileWhole) {
  MemoryFileSystem disk;
  ASSERT_OK(disk.WriteDurably("a/file", "old"));
  disk.full = true;
  EXPECT_ERROR(disk.WriteDurably("a/file", "new and longer"), "No space");
  EXPECT_THAT(disk.files, testing::ElementsAre(testing::Pair("a/file", "old")));
}

TEST(RunFolderTest, NeverOverwritesARunOrAUsersFile) {
  MemoryFileSystem disk;
  ASSERT_OK(RunFolder("run", disk).Create("first"));
  EXPECT_ERROR(RunFolder("run", disk).Create("second"), "already holds a run");
  EXPECT_EQ(disk.files["run/config.yaml"], "first");
  disk.files["mine/config.yaml"] = "mine";
  EXPECT_ERROR(RunFolder("mine", disk).Create("second"), "would overwrite mine/config.yaml");
}

TEST(RunFolderTest, HasOneLearnerAtATimeEachWithAHigherIncarnation) {
  std::string path = testing::TempDir() + "greenroom-test-XXXXXX";
  ASSERT_NE(mkdtemp(path.data()), nullptr);
  const RunFolder folder(path);
  ASSERT_OK(folder.Create(""));
  RunFolder::Claim first = Must(folder.TakeOver());
  EXPECT_ERROR(folder.TakeOver(), "already running");
  first.lock.reset();
  const RunFolder::Claim second = Must(folder.TakeOver());
  EXPECT_EQ(second.incarnation, first.incarnation + 1);
  EXPECT_EQ(second.run_id, first.run_id);
  std::filesystem::remove_all(path);
}

TEST(LockedFolderTest, NoChangeReachesAFolderThatTakesItsNameAfterTheCheck) {
  const Path root = Path(testing::TempDir()) / absl::StrCat("replaced-", UniqueId());
  const Path run = root / "run";
  ASSERT_OK(Disk().MakeFolders(run));
  const auto lock = Must(Disk().TryLock(run / "lock"));
  std::filesystem::rename(run, root / "moved");
  std::filesystem::create_directory(run);
  // This passes the check, as a process does that is stopped right after it.
  std::filesystem::create_hard_link(root / "moved/lock", run / "lock");
  std::ofstream(run / "theirs") << "kept";

  EXPECT_OK(Disk().MakeFolders(run / "inner"));
  EXPECT_OK(Disk().Write(run / "theirs", "new"));
  EXPECT_OK(Disk().Append(run / "theirs", "er"));
  EXPECT_OK(Disk().Rename(run / "theirs", run / "ours"));
  EXPECT_OK(Disk().Remove(run / "theirs"));

  EXPECT_THAT(Must(Disk().List(run)), testing::ElementsAre("lock", "theirs"));
  EXPECT_EQ(Disk().Read(run / "theirs", 9).value_or(""), "kept");
  EXPECT_THAT(Must(Disk().List(root / "moved")), testing::ElementsAre("inner", "lock", "ours"));
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace greenroom
