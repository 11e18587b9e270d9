#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "common/os/mutex.h"
#include "replay/snapshot/shard_folders.h"
#include "replay/snapshot/snapshot_store.h"
#include "replay/table/table.h"

namespace greenroom {

// Keeps a shard's tables in a folder: it restores them, and saves each every snapshot_seconds on a
// thread of its own. The counts and `failure` are thread-safe, and the rest is for one thread.
class Snapshotter {
 public:
  // Locks `folder`, and fails if another shard has. With an empty path, it does nothing at all.
  static absl::StatusOr<std::unique_ptr<Snapshotter>> Open(const Path& folder,
                                                           FileSystem& files = Disk());

  // Those of `tables` that have a snapshot and have never been watched, as the config wants them.
  // Fails with kInvalidArgument on a snapshot that the config or the run rules out. The first
  // call takes this shard's part of the run's items, if `shards`, the run's number, has changed.
  absl::StatusOr<Tables> Restore(const TableSet& tables, const std::string& run_id, uint64_t seed,
                                 const std::stop_token& stop = {}, int64_t shards = 0);

  // Saves these from now on. Restore has seen their options.
  void Watch(const Tables& tables);

  // Has the next save begin now.
  void SaveSoon();

  // Closes the tables, and saves them for the last time.
  absl::Status Finish();

  int64_t saves() const { return saves_; }
  int64_t failures() const { return failures_; }
  absl::Status failure() const;  // OK unless some table's last save failed.

 private:
  // Only whoever saves uses it.
  struct SaveState {
    SnapshotStore store;
    std::weak_ptr<Table> saved;
    uint64_t changes_saved = 0;
  };
  struct Entry {
    std::shared_ptr<Table> table;
    std::shared_ptr<SaveState> state;
    double due = 0;
  };

  Snapshotter(Path folder, FileSystem& files) : folder_(std::move(folder)), files_(files) {}

  absl::Status WarnOfUnused(const TableSet& tables) const;
  void SaveWhenDue(const std::stop_token& stop);
  absl::Status Save(const std::string& name, const Entry& entry);

  const Path folder_;
  FileSystem& files_;
  std::unique_ptr<FileSystem::Lock> lock_;
  std::unique_ptr<FileSystem::Lock> claim_;
  std::map<std::string, std::shared_ptr<SaveState>> states_;
  Tables watched_;
  std::atomic<int64_t> saves_ = 0;
  std::atomic<int64_t> failures_ = 0;

  mutable Mutex mutex_;
  std::map<std::string, absl::Status> last_saves_ GR_GUARDED_BY(mutex_);  // By table.
  std::condition_variable_any rescheduled_;
  bool schedule_is_new_ GR_GUARDED_BY(mutex_) = false;
  std::map<std::string, Entry> schedule_ GR_GUARDED_BY(mutex_);
  std::jthread saver_;
};

}  // namespace greenroom
