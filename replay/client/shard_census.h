#pragma once

#include <functional>
#include <string>
#include <thread>

#include "replay/client/shard_directory.h"

namespace greenroom {

// Asks the shards how many items they hold, each time that one comes or goes: a shard may bring a
// snapshot's items, and take any share of the table away.
class ShardCensus {
 public:
  // `on_count` gets the total, on a thread of the census's own. `shards` must outlive the census,
  // which closes it when it is destroyed.
  ShardCensus(std::vector<std::string> tables, ShardDirectory& shards,
              std::function<void(int64_t)> on_count);
  ~ShardCensus() { shards_.Close(); }

 private:
  void CountAll(const std::stop_token& stop);

  const std::vector<std::string> tables_;
  ShardDirectory& shards_;
  const std::function<void(int64_t)> on_count_;
  std::jthread counter_;
};

}  // namespace greenroom
