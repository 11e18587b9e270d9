#include "replay/snapshot/reshard.h"

#include <algorithm>
#include <span>

#include "absl/log/log.h"

#include "replay/snapshot/snapshot_store.h"
#include "replay/table/table.h"

namespace greenroom {
namespace {

using Items = std::span<const TableImage::Item>;

struct Amount {
  int64_t items = 0;
  int64_t bytes = 0;

  void Add(const Amount& more) {
    items += more.items;
    bytes += more.bytes;
  }
};

Amount AmountOf(const StoredChunk& chunk, size_t items) {
  const auto count = static_cast<int64_t>(items);
  return {count, chunk.bytes() + Table::kBytesToKeepAnItem * count};
}

Amount AmountOf(const TableImage& image) {
  Amount amount = {std::ssize(image.items), Table::kBytesToKeepAnItem * std::ssize(image.items)};
  for (const auto& chunk : image.chunks) amount.bytes += chunk->bytes();
  return amount;
}

// `count` × `part` / `whole`, rounded down, and at most `count`.
int64_t Scaled(int64_t count, double part, int64_t whole) {
  if (part >= static_cast<double>(whole)) return count;
  return static_cast<int64_t>(static_cast<double>(count) * part / static_cast<double>(whole));
}

bool HasLessRoom(const TableOptions& now, const Json& stored) {
  const Json bytes = stored.value("max_bytes", Json());
  return stored.value("capacity", Json()) > now.capacity ||
         (now.max_bytes && (bytes.is_null() || bytes > *now.max_bytes));
}

absl::StatusOr<bool> IsNeeded(FileSystem& files, const Resharding& plan) {
  const bool several = std::ssize(plan.shards) + plan.absent > 1;
  bool has_room = false;
  for (const Path& folder : plan.Folders()) {
    GR_ASSIGN_OR_RETURN(const TableImage image, SnapshotStore(files, folder, plan.run_id).Peek());
    const bool holds = !image.items.empty();
    if (std::ranges::count(plan.shards, folder) > 0) {
      if (holds && several && HasLessRoom(plan.options, image.options)) return true;
      has_room |= std::ssize(image.items) < plan.options.capacity && !image.full;
    } else if (holds && (has_room || folder != plan.spare)) {
      return true;
    }
  }
  return false;
}

// The snapshot that is being staged in one folder.
class Share {
 public:
  Share(FileSystem& files, const Path& folder, const std::string& run_id)
      : store_(files, folder, run_id) {}

  const Amount& amount() const { return amount_; }

  // Returns how much the folder holds now.
  absl::StatusOr<Amount> Begin(const std::stop_token& stop) {
    GR_ASSIGN_OR_RETURN(std::optional<TableImage> old, store_.Load(stop));
    GR_RETURN_IF_ERROR(store_.DropStaged());
    begun_ = true;
    if (!old) return Amount();
    sequences_ = std::move(old->sequences);
    return AmountOf(*old);
  }

  // `place` is how far through its old snapshot the chunk came, from 0 to 1.
  void Add(std::shared_ptr<const StoredChunk> chunk, Items items, double place) {
    amount_.Add(AmountOf(*chunk, items.size()));
    entries_.push_back({place, {items.begin(), items.end()}});
    unwritten_.push_back(std::move(chunk));
  }

  absl::Status WriteChunks(const Schema& row_schema) {
    GR_ASSIGN_OR_RETURN(const auto places,
                        store_.StageChunks(std::exchange(unwritten_, {}), row_schema));
    for (size_t i = 0; i < places.size(); ++i)
      entries_[entries_.size() - places.size() + i].stored = places[i];
    return absl::OkStatus();
  }

  // Shards took chunks in turn, so those that came equally far through are about equally old.
  absl::Status WriteIndex(TableImage image) {
    std::ranges::stable_sort(entries_, {}, &Entry::place);
    std::vector<SnapshotStore::Place> places;
    for (const Entry& entry : entries_) {
      for (const TableImage::Item& item : entry.items)
        image.items.emplace_back(item).chunk = places.size();
      places.push_back(entry.stored);
    }
    image.chunks.resize(places.size());
    image.sequences = sequences_;
    return store_.StageIndex(image, places);
  }

  void Abandon() {
    if (begun_) store_.DropStaged().IgnoreError();
  }

 private:
  struct Entry {
    double place = 0;
    std::vector<TableImage::Item> items;
    SnapshotStore::Place stored;
  };

  SnapshotStore store_;
  bool begun_ = false;
  Amount amount_;
  std::vector<SequenceBook::Entry> sequences_;
  std::vector<Entry> entries_;
  StoredChunks unwritten_;  // Those of the last entries.
};

class Resharder {
 public:
  Resharder(FileSystem& files, const Resharding& plan)
      : files_(files), plan_(plan), options_(plan.options), folders_(plan.Folders()) {
    shares_.reserve(folders_.size());
    for (const Path& folder : folders_) shares_.emplace_back(files, folder, plan.run_id);
    common_.options = options_.Values();
  }

  absl::Status Stage(const std::stop_token& stop) {
    for (Share& share : shares_) {
      GR_ASSIGN_OR_RETURN(const Amount held, share.Begin(stop));
      total_.Add(held);
    }
    for (const Path& folder : folders_) {
      GR_ASSIGN_OR_RETURN(const std::optional<TableImage> old,
                          SnapshotStore(files_, folder, plan_.run_id).Load(stop));
      if (old && !old->items.empty()) GR_RETURN_IF_ERROR(Within(folder.string(), Distribute(*old)));
    }
    int64_t kept = 0;
    for (Share& share : shares_) {
      GR_RETURN_IF_ERROR(share.WriteIndex(common_));
      kept += share.amount().items;
    }
    LOG(INFO) << "sharing " << kept << " items out anew";
    LOG_IF(WARNING, kept < total_.items)
        << "replay now has room for " << kept << " of its " << total_.items << " items";
    LOG_IF(WARNING, shares_.back().amount().items > 0)
        << shares_.back().amount().items << " items wait in " << plan_.spare.string()
        << " for a shard that has no folder on this disk yet";
    return absl::OkStatus();
  }

  void Abandon() {
    for (Share& share : shares_) share.Abandon();
  }

 private:
  // If not all fit, each snapshot loses a like part, by the config's evictor.
  absl::StatusOr<TableImage> Trim(const TableImage& old) {
    const auto shards = static_cast<double>(std::ssize(plan_.shards) + plan_.absent);
    const Amount before = seen_;
    seen_.Add(AmountOf(old));
    const auto quota = [&](int64_t Amount::* measure, int64_t limit) {
      const double room = shards * static_cast<double>(limit);
      return Scaled(seen_.*measure, room, total_.*measure) -
             Scaled(before.*measure, room, total_.*measure);
    };
    TableOptions options = options_;
    options.capacity = quota(&Amount::items, options_.capacity);
    if (options.max_bytes) options.max_bytes = quota(&Amount::bytes, *options_.max_bytes);
    Table table(options, DeriveSeed({plan_.seed, static_cast<uint64_t>(before.items)}));
    GR_RETURN_IF_ERROR(table.Restore(old).status());
    return table.Capture();
  }

  absl::Status Distribute(const TableImage& old) {
    if (!common_.row_schema.empty() && common_.row_schema != old.row_schema)
      return Invalid("its columns are not those of the other shards");
    common_.row_schema = old.row_schema;
    common_.highest_priority = std::max(common_.highest_priority, old.highest_priority);
    // The other options stay as they were stored, so that a restore names those that have changed.
    Json options = old.options;
    for (const char* key : {"capacity", "max_bytes"}) options[key] = common_.options.at(key);
    common_.options = std::move(options);

    GR_ASSIGN_OR_RETURN(const TableImage image, Trim(old));
    for (Items rest = image.items; !rest.empty();) {
      const uint32_t chunk = rest.front().chunk;
      const auto is_its = [&](const TableImage::Item& item) { return item.chunk == chunk; };
      const Items own(rest.begin(), std::ranges::find_if_not(rest, is_its));
      const double place = (chunk + 0.5) / static_cast<double>(image.chunks.size());
      rest = rest.subspan(Give(image.chunks[chunk], own, place));
    }
    for (Share& share : shares_) GR_RETURN_IF_ERROR(share.WriteChunks(common_.row_schema));
    return absl::OkStatus();
  }

  // Gives the emptiest shard as many of `items` as it has room for, and returns how many that is.
  size_t Give(const std::shared_ptr<const StoredChunk>& chunk, Items items, double place) {
    const auto room = [&](const Share& share) {
      return std::min<size_t>(items.size(), options_.capacity - share.amount().items);
    };
    const auto overflows = [&](const Share& share) {
      return options_.max_bytes &&
             share.amount().bytes + AmountOf(*chunk, room(share)).bytes > *options_.max_bytes;
    };
    Share& emptiest = *std::ranges::min_element(
        shares_.begin(), shares_.begin() + std::ssize(plan_.shards), {}, [&](const Share& share) {
          return std::tuple(room(share) == 0, overflows(share), share.amount().items);
        });
    const size_t count = room(emptiest);
    if (count == 0 || (overflows(emptiest) && plan_.absent > 0)) {
      shares_.back().Add(chunk, items, place);
      return items.size();
    }
    // Past max_bytes, the shard's evictor chooses what goes.
    emptiest.Add(chunk, items.first(count), place);
    return count;
  }

  FileSystem& files_;
  const Resharding& plan_;
  const TableOptions& options_;
  const std::vector<Path> folders_;
  std::vector<Share> shares_;  // One for each folder.
  TableImage common_;          // What every new snapshot has, besides its items.
  Amount total_;
  Amount seen_;
};

}  // namespace

std::vector<Path> Resharding::Folders() const {
  std::vector<Path> folders = shards;
  folders.insert(folders.end(), retired.begin(), retired.end());
  folders.push_back(spare);
  return folders;
}

absl::StatusOr<bool> StageResharding(FileSystem& files, const Resharding& plan,
                                     const std::stop_token& stop) {
  GR_ASSIGN_OR_RETURN(const bool needed, IsNeeded(files, plan));
  if (!needed) return false;
  Resharder resharder(files, plan);
  absl::Status staged = resharder.Stage(stop);
  if (staged.ok()) return true;
  resharder.Abandon();  // A full disk gets its room back.
  return staged;
}

}  // namespace greenroom
