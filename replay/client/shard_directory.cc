#include "replay/client/shard_directory.h"

#include <algorithm>
#include <span>

namespace greenroom {

void ShardDirectory::Set(const std::vector<ShardAddress>& live) {
  std::vector<Entry> departed;
  {
    const MutexLock lock(mutex_);
    departed = std::exchange(entries_, {});
    for (const ShardAddress& shard : closed_ ? std::vector<ShardAddress>() : live) {
      const auto old = std::ranges::find(departed, shard.boot,
                                         [](const Entry& entry) { return entry.shard.boot; });
      if (old == departed.end()) {
        entries_.push_back({shard, {}});
      } else {
        entries_.push_back(std::move(*old));
        departed.erase(old);
      }
    }
  }
  changed_.notify_all();
  for (Entry& entry : departed) entry.gone.request_stop();
}

void ShardDirectory::Close() {
  {
    const MutexLock lock(mutex_);
    closed_ = true;
  }
  Set({});
}

size_t ShardDirectory::size() const {
  const MutexLock lock(mutex_);
  return entries_.size();
}

std::optional<ShardDirectory::Shard> ShardDirectory::Find(uint64_t boot) const {
  const MutexLock lock(mutex_);
  for (const Entry& entry : entries_) {
    if (entry.shard.boot == boot)
      return Shard{boot, entry.shard.address, entry.gone.get_token(), credentials_};
  }
  return std::nullopt;
}

std::vector<ShardDirectory::Shard> ShardDirectory::AwaitLive(const std::vector<uint64_t>& known) {
  const auto is_new = [&](const Entry& entry) {
    return std::ranges::count(known, entry.shard.boot) == 0;
  };
  MutexLock lock(mutex_);
  changed_.wait(
      lock, [&]() GR_REQUIRES(mutex_) { return closed_ || std::ranges::any_of(entries_, is_new); });
  std::vector<Shard> live;
  for (const Entry& entry : closed_ ? std::span<Entry>() : entries_) {
    live.push_back({entry.shard.boot, entry.shard.address, entry.gone.get_token(), credentials_});
  }
  return live;
}

}  // namespace greenroom
