// Shares a table's snapshots out anew, when a run comes back with other shards.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "common/os/file_system.h"
#include "replay/table/table_options.h"

namespace greenroom {

// The folders of one table's snapshots. No shard is using any of them.
struct Resharding {
  std::vector<Path> shards;   // Those that will be served.
  std::vector<Path> retired;  // Those that will not.
  // How many more shards the run has, whose folders are not to be seen, and where the items that
  // only they have room for wait.
  int64_t absent = 0;
  Path spare;

  std::string run_id;
  TableOptions options;  // Of one shard.
  uint64_t seed = 0;

  std::vector<Path> Folders() const;
};

// If a shard that only restored its own folder would leave out items that the run has room for,
// stages a new snapshot in each of the folders, and returns true. Together they hold each item that
// fits, once. It has one old snapshot in memory at a time. Nothing changes until they are
// committed.
absl::StatusOr<bool> StageResharding(FileSystem& files, const Resharding& plan,
                                     const std::stop_token& stop);

}  // namespace greenroom
