// The folders that a run's shards have on one disk: ROOT/replay/N, or ROOT/replay-N.
#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "common/os/file_system.h"
#include "replay/table/table_options.h"

namespace greenroom {

// What a shard's folder calls the folder of a table. It has no dot, so it is neither a lock nor a
// way out.
std::string TableFolderName(std::string_view table);

struct ShardRun {
  std::string id;      // Empty for a server that is in no run.
  int64_t shards = 0;  // Its replay.shards, or else 0.
  uint64_t seed = 0;
};

// Comes before a shard first reads `folder`. If that has one of the names above, this shares out
// anew the items of all such folders that no shard is using, should the run's shards have changed.
// A crash at any point loses no item, and doubles none. Returns a lock, or null, which keeps other
// shards from doing the same to `folder`.
absl::StatusOr<std::unique_ptr<FileSystem::Lock>> ClaimShardFolder(
    FileSystem& files, const Path& folder, const TableSet& tables, const ShardRun& run,
    const std::stop_token& stop = {});

}  // namespace greenroom
