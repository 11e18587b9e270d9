#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace greenroom {

// Each actor's highest chunk number, so that a retry is stored once. It remembers the `limit`
// actors that wrote last, and at most as many more. Not thread-safe.
class SequenceBook {
 public:
  using Entry = std::pair<uint64_t, uint64_t>;  // An actor's boot id, and its highest number.

  // More than a run can have at once.
  static constexpr size_t kActors = size_t{1} << 17;

  explicit SequenceBook(size_t limit = kActors) : limit_(limit) {}

  bool Has(uint64_t actor, uint64_t sequence) const {
    for (const Map* map : {&recent_, &earlier_}) {
      if (const auto found = map->find(actor); found != map->end())
        return sequence <= found->second;
    }
    return false;
  }

  void Note(uint64_t actor, uint64_t sequence) {
    earlier_.erase(actor);
    if (recent_.size() == limit_ && !recent_.contains(actor)) earlier_ = std::exchange(recent_, {});
    recent_[actor] = sequence;
  }

  // In an order in which to Note them again.
  std::vector<Entry> Entries() const {
    std::vector<Entry> entries(earlier_.begin(), earlier_.end());
    entries.insert(entries.end(), recent_.begin(), recent_.end());
    return entries;
  }

 private:
  using Map = absl::flat_hash_map<uint64_t, uint64_t>;

  size_t limit_;
  Map recent_;
  Map earlier_;
};

}  // namespace greenroom
