#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/os/mutex.h"
#include "replay/replay.h"
#include "replay/table/limiter.h"
#include "replay/table/selector.h"
#include "replay/table/sequence_book.h"
#include "replay/table/stored_chunk.h"
#include "replay/table/table_image.h"

namespace greenroom {

// Items that can be sampled many times, by any selector. Thread-safe. A request that fails changes
// nothing; a wait that runs out fails with kDeadlineExceeded.
class Table {
 public:
  // An item's entry here and in two selectors. It counts towards max_bytes, with the chunks.
  static constexpr int64_t kBytesToKeepAnItem = 40;

  // `options` are as ParseTables accepts them.
  Table(TableOptions options, uint64_t seed);

  const TableOptions& options() const { return options_; }
  TableStats stats() const;

  // Waits up to `seconds` for the limiter, and takes the chunk's columns only once that is over. A
  // chunk that has been inserted before succeeds and is not stored again.
  absl::Status Insert(Chunk& chunk, double seconds);

  // Draws with replacement. A `count` of 0 gives nothing, at once, and so does an empty
  // table with neither min_size nor max_times_sampled.
  absl::StatusOr<Samples> Sample(int64_t count, double seconds);

  // Keys of another boot, or of items that have gone, are counted and ignored.
  absl::Status UpdatePriorities(uint64_t boot, std::span<const uint64_t> keys,
                                std::span<const float> priorities);

  // Makes every wait fail with kUnavailable, and lets no more items in.
  void Close();

  // Rises whenever an image would differ.
  uint64_t changes() const;

  // The items that are here when it begins, but for any that leave meanwhile. It holds the lock
  // for a slice of them at a time, so requests go on. A layout needs a table that nobody is using.
  TableImage Capture(bool with_layout = false) const;

  // Fills a new table, under its own options. Returns a sentence on how those differ from the
  // image's, or "". Fails with kInvalidArgument, and stays empty, if the items cannot fit them.
  absl::StatusOr<std::string> Restore(const TableImage& image);

 private:
  struct Item {
    uint32_t chunk = 0;
    uint32_t position = 0;
    uint32_t generation = 0;  // Odd while the slot is in use. With the slot, it is the key.
    uint32_t times_sampled = 0;
    float priority = 0;
  };
  struct Held {
    std::shared_ptr<const StoredChunk> chunk;
    size_t items = 0;
    uint64_t age = 0;  // How many chunks came before it.
  };

  template <typename Ready>
  absl::Status Wait(MutexLock& lock, double seconds, Ready ready) GR_REQUIRES(mutex_);
  // Once the table has held an item, its schema needs no lock.
  const Schema& SettledRowSchema() const ABSL_NO_THREAD_SAFETY_ANALYSIS { return row_schema_; }
  absl::Status CheckRows(const Schema& row_schema) const GR_REQUIRES(mutex_);
  absl::Status CheckCount(int64_t count) const GR_REQUIRES(mutex_);
  int64_t CountedSize() const GR_REQUIRES(mutex_) {
    return full_ ? std::max(stats_.items, options_.min_size) : stats_.items;
  }
  void Add(const StoredChunk::Parts& parts) GR_REQUIRES(mutex_);
  void Fill(const TableImage& image) GR_REQUIRES(mutex_);
  void Remove(Slot slot) GR_REQUIRES(mutex_);

  const TableOptions options_;
  const uint64_t boot_ = UniqueId();

  mutable Mutex mutex_;
  std::condition_variable changed_;
  Schema row_schema_ GR_GUARDED_BY(mutex_);  // Never changes once it is set.
  Random random_ GR_GUARDED_BY(mutex_);
  std::unique_ptr<Selector> sampler_ GR_GUARDED_BY(mutex_);
  std::unique_ptr<Selector> evictor_ GR_GUARDED_BY(mutex_);
  Limiter limiter_ GR_GUARDED_BY(mutex_);
  std::vector<Item> items_ GR_GUARDED_BY(mutex_);
  std::vector<Slot> free_slots_ GR_GUARDED_BY(mutex_);
  std::vector<Held> chunks_ GR_GUARDED_BY(mutex_);
  std::vector<uint32_t> free_chunks_ GR_GUARDED_BY(mutex_);
  uint64_t chunks_added_ GR_GUARDED_BY(mutex_) = 0;
  uint64_t changes_ GR_GUARDED_BY(mutex_) = 0;
  SequenceBook sequences_ GR_GUARDED_BY(mutex_);
  double highest_priority_ GR_GUARDED_BY(mutex_) = 0;
  int64_t samples_left_ GR_GUARDED_BY(mutex_) = 0;  // With max_times_sampled.
  // A sampler waits for items, so the limiter must let them in.
  bool starved_ GR_GUARDED_BY(mutex_) = false;
  // Bytes have forced an item out, so min_size may be out of reach.
  bool full_ GR_GUARDED_BY(mutex_) = false;
  bool closed_ GR_GUARDED_BY(mutex_) = false;
  TableStats stats_ GR_GUARDED_BY(mutex_);
};

using Tables = std::map<std::string, std::shared_ptr<Table>>;

}  // namespace greenroom
