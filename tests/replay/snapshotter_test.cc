#include "replay/snapshot/snapshotter.h"

#include <future>

#include "common/os/clock.h"
#include "tests/support/tables.h"
#include "tests/support/warnings.h"

namespace greenroom {
namespace {

using ::testing::HasSubstr;

void Await(const std::function<bool()>& condition) {
  for (const double deadline = Now() + 120; !condition(); Sleep(0.001, {})) CHECK(Now() < deadline);
}

// The machine's own, with a look at each write first.
struct WatchedDisk final : FileSystem {
  bool Exists(const Path& path) override { return Disk().Exists(path); }
  absl::StatusOr<std::vector<std::string>> List(const Path& folder) override {
    return Disk().List(folder);
  }
  absl::StatusOr<std::string> Read(const Path& file, size_t max_bytes) override {
    return Disk().Read(file, max_bytes);
  }
  absl::Status Write(const Path& file, std::string_view bytes) override {
    ++writes;
    held.wait(true);
    return full ? Failed("No space left on device") : Disk().Write(file, bytes);
  }
  absl::Status Append(const Path& file, std::string_view bytes) override {
    return Disk().Append(file, bytes);
  }
  absl::Status Sync(const Path& /*path*/) override { return absl::OkStatus(); }
  absl::Status Rename(const Path& from, const Path& to) override { return Disk().Rename(from, to); }
  absl::Status Remove(const Path& file) override { return Disk().Remove(file); }
  absl::Status MakeFolders(const Path& folder) override { return Disk().MakeFolders(folder); }
  absl::StatusOr<std::unique_ptr<Lock>> TryLock(const Path& file) override {
    return Disk().TryLock(file);
  }

  std::atomic<int> writes = 0;
  std::atomic<bool> held = false;
  std::atomic<bool> full = false;
};

class SnapshotterTest : public testing::Test {
 protected:
  ~SnapshotterTest() override {
    snapshots = nullptr;
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  // As a new process would. The one before, if there is one, dies.
  absl::Status Start(const TableOptions& options, const std::string& name = "table") {
    snapshots = nullptr;
    GR_ASSIGN_OR_RETURN(snapshots, Snapshotter::Open(folder, disk));
    GR_ASSIGN_OR_RETURN(Tables restored, snapshots->Restore({{name, options}}, "run", 1));
    table = restored.empty() ? std::make_shared<Table>(options, 1) : restored.at(name);
    snapshots->Watch({{name, table}});
    return absl::OkStatus();
  }

  const Path folder = Path(testing::TempDir()) / absl::StrCat("snapshots-", UniqueId());
  WatchedDisk disk;
  Warnings warnings;
  std::shared_ptr<Table> table;
  std::unique_ptr<Snapshotter> snapshots;
};

TEST_F(SnapshotterTest, ACrashLosesOnlyWhatCameAfterTheLastSnapshot) {
  ASSERT_OK(Start({.snapshot_seconds = 1e6}));
  Put(*table, 1, {1, 2});
  snapshots->SaveSoon();
  Await([&] { return snapshots->saves() == 1; });
  Put(*table, 2, {3});
  ASSERT_OK(Start({.snapshot_seconds = 1e6}));
  EXPECT_EQ(Contents(*table), (Priorities{{10, 1}, {11, 2}}));
  EXPECT_EQ(warnings.Take(), "");
}

TEST_F(SnapshotterTest, ACleanStopAmidTrafficLosesNoItemThatWasAccepted) {
  const TableOptions options = {.capacity = 40'000, .snapshot_seconds = 0.002};
  ASSERT_OK(Start(options));
  auto writer = std::async(std::launch::async, [&] {
    for (int64_t accepted = 0;; ++accepted) {
      Chunk chunk = NumberedItems(accepted + 1, 100 * accepted, std::vector<float>(100, 1));
      if (!table->Insert(chunk, 0).ok()) return 100 * accepted;
    }
  });
  std::jthread reader([&] {
    for (absl::StatusOr<Samples> samples; (samples = table->Sample(4, 0)).ok();) {
      const std::vector<float> priorities(samples->keys.size(), 2);
      EXPECT_OK(table->UpdatePriorities(samples->boot, samples->keys, priorities));
    }
  });
  Await([&] { return snapshots->saves() >= 3 && table->stats().inserted > 50'000; });
  EXPECT_OK(snapshots->Finish());
  const int64_t accepted = writer.get();
  reader.join();
  ASSERT_OK(Start(options));
  const Priorities contents = Contents(*table);
  ASSERT_EQ(contents.size(), 40'000);
  EXPECT_EQ(contents.begin()->first, accepted - 40'000);
  EXPECT_EQ(contents.rbegin()->first, accepted - 1);
}

TEST_F(SnapshotterTest, ServiceGoesOnWhileTheDiskHangs) {
  disk.held = true;
  ASSERT_OK(Start({.snapshot_seconds = 0.001}));
  Await([&] { return disk.writes > 0; });
  Put(*table, 1, {1});
  EXPECT_OK(table->Sample(1, 0));
  snapshots->Watch({{"table", table}});
  EXPECT_EQ(snapshots->saves(), 0);
  disk.held = false;
  disk.held.notify_all();
}

TEST_F(SnapshotterTest, AFullDiskIsCountedAndTriedAgain) {
  disk.full = true;
  ASSERT_OK(Start({.snapshot_seconds = 0.001}));
  Await([&] { return snapshots->failures() >= 2; });
  disk.full = false;
  Await([&] { return snapshots->saves() == 1; });
  disk.full = true;
  Put(*table, 1, {1});
  EXPECT_ERROR(snapshots->Finish(), "no snapshot of table 'table' was saved: No space left");
}

TEST_F(SnapshotterTest, TwoShardsCannotShareAFolder) {
  ASSERT_OK(Start({}));
  EXPECT_ERROR(Snapshotter::Open(folder), "another replay server keeps its snapshots in");
}

TEST_F(SnapshotterTest, ASnapshotThatTheConfigDoesNotUseIsLeftAndSaidSo) {
  ASSERT_OK(Start({}, "a/b"));
  Put(*table, 1, {1, 2});
  ASSERT_OK(snapshots->Finish());
  EXPECT_ERROR(Start({.stride = 2}, "a/b"),
               "a%2Fb: the stored items do not fit a change of stride");
  for (const auto& [seconds, name] : {std::pair(0.0, "a/b"), std::pair(30.0, "other")}) {
    ASSERT_OK(Start({.snapshot_seconds = seconds}, name));
    EXPECT_THAT(warnings.Take(), HasSubstr("a%2Fb as it is"));
    EXPECT_EQ(table->stats().items, 0);
    Put(*table, 2, {1});
    ASSERT_OK(snapshots->Finish());
  }
  ASSERT_OK(Start({.capacity = 1}, "a/b"));
  EXPECT_THAT(warnings.Take(), HasSubstr("capacity (1000000 -> 1), which keeps 1 of 2 items"));
  EXPECT_EQ(Contents(*table), (Priorities{{11, 2}}));
}

}  // namespace
}  // namespace greenroom
