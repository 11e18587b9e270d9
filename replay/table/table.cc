#include "replay/table/table.h"

#include "common/os/clock.h"

namespace greenroom {
namespace {

constexpr int64_t kMaxSamples = 1 << 24;

// A place in `all`, from `free` if that has one.
template <typename T>
uint32_t TakeIndex(std::vector<T>& all, std::vector<uint32_t>& free) {
  if (free.empty()) {
    all.emplace_back();
    return all.size() - 1;
  }
  const uint32_t index = free.back();
  free.pop_back();
  return index;
}

}  // namespace

Table::Table(TableOptions options, uint64_t seed)
    : options_(std::move(options)),
      row_schema_(options_.RowSchema().value()),
      random_(seed),
      sampler_(MakeSelector(options_.sampler, options_.alpha)),
      evictor_(MakeSelector(options_.evictor, options_.alpha)),
      limiter_(options_.min_size, options_.samples_per_insert,
               options_.window.value_or(1000 * options_.samples_per_insert)) {}

TableStats Table::stats() const {
  const MutexLock lock(mutex_);
  return stats_;
}

template <typename Ready>
absl::Status Table::Wait(MutexLock& lock, double seconds, Ready ready) {
  const auto over = [&]() GR_REQUIRES(mutex_) { return closed_ || ready(); };
  if (!over() && (seconds <= 0 || !changed_.wait_for(lock, Seconds(seconds), over))) {
    return absl::DeadlineExceededError(absl::StrCat(
        "the table has ", stats_.items, " items, its min_size is ", options_.min_size,
        ", and it has given ", stats_.sampled, " samples for ", stats_.inserted, " inserts"));
  }
  return closed_ ? absl::UnavailableError("the table has closed") : absl::OkStatus();
}

absl::Status Table::Insert(Chunk& chunk, double seconds) {
  if (chunk.sequence == 0) return Invalid("a chunk's sequence must be 1 or more");
  const auto is_retry = [&]() GR_REQUIRES(mutex_) {
    return sequences_.Has(chunk.actor_boot, chunk.sequence);
  };
  MutexLock lock(mutex_);
  GR_RETURN_IF_ERROR(Wait(lock, seconds, [&]() GR_REQUIRES(mutex_) {
    return is_retry() || starved_ || limiter_.CanInsert(CountedSize());
  }));
  lock.Unlock();
  GR_ASSIGN_OR_RETURN(const StoredChunk::Parts parts,
                      StoredChunk::Make(std::move(chunk.columns), options_));
  const int64_t bytes = parts.chunk->bytes() + kBytesToKeepAnItem * std::ssize(parts.starts);
  if (options_.max_bytes && bytes > *options_.max_bytes) {
    return Invalid("a chunk of ", bytes, " bytes cannot fit a table of ", *options_.max_bytes);
  }

  lock.Lock();
  if (is_retry()) return absl::OkStatus();
  // The last snapshot may have been taken by now.
  if (closed_) return absl::UnavailableError("the table has closed");
  GR_RETURN_IF_ERROR(CheckRows(parts.row_schema));
  if (row_schema_.empty()) row_schema_ = parts.row_schema;
  sequences_.Note(chunk.actor_boot, chunk.sequence);
  ++changes_;
  limiter_.Inserted(CountedSize(), std::ssize(parts.starts));
  for (; options_.max_bytes && stats_.bytes + bytes > *options_.max_bytes; full_ = true) {
    Remove(evictor_->Select(random_).slot);
  }
  Add(parts);
  starved_ = false;
  changed_.notify_all();
  return absl::OkStatus();
}

absl::StatusOr<Samples> Table::Sample(int64_t count, double seconds) {
  MutexLock lock(mutex_);
  GR_RETURN_IF_ERROR(CheckCount(count));
  const bool used_up = options_.max_times_sampled > 0;
  if (stats_.items == 0 && options_.min_size == 0 && !used_up) count = 0;
  GR_RETURN_IF_ERROR(Wait(lock, seconds, [&]() GR_REQUIRES(mutex_) {
    const bool enough = used_up ? samples_left_ >= count : stats_.items > 0;
    if (count > 0 && !enough && !std::exchange(starved_, true)) changed_.notify_all();
    return count == 0 || (enough && limiter_.CanSample(CountedSize()));
  }));
  GR_RETURN_IF_ERROR(CheckCount(count));  // The schema may have come meanwhile.

  Samples samples = {.boot = boot_};
  std::vector<StoredChunk::Window> windows;
  windows.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    const auto [slot, probability] = sampler_->Select(random_);
    Item& item = items_[slot];
    samples.keys.push_back(uint64_t{item.generation} << 32 | slot);
    samples.probabilities.push_back(probability);
    windows.push_back({chunks_[item.chunk].chunk, item.position});
    if (!used_up) continue;
    --samples_left_;
    if (++item.times_sampled == options_.max_times_sampled) Remove(slot);
  }
  samples.size = stats_.items;
  samples.mass = sampler_->Mass(stats_.items);
  if (count == 0) return samples;
  stats_.sampled += count;
  ++changes_;
  limiter_.Sampled(count);
  changed_.notify_all();
  lock.Unlock();
  samples.columns = StoredChunk::Gather(windows, SettledRowSchema(), options_);
  return samples;
}

absl::Status Table::UpdatePriorities(uint64_t boot, std::span<const uint64_t> keys,
                                     std::span<const float> priorities) {
  if (keys.size() != priorities.size())
    return Invalid("there are ", keys.size(), " keys and ", priorities.size(), " priorities");
  GR_RETURN_IF_ERROR(CheckPriorities(priorities));
  const MutexLock lock(mutex_);
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto slot = static_cast<Slot>(keys[i]);
    const uint64_t generation = keys[i] >> 32;
    if (boot != boot_ || slot >= items_.size() || items_[slot].generation != generation ||
        generation % 2 == 0) {
      ++stats_.ignored_updates;
      continue;
    }
    highest_priority_ = std::max<double>(highest_priority_, priorities[i]);
    items_[slot].priority = priorities[i];
    ++changes_;
    sampler_->Update(slot, priorities[i]);
    evictor_->Update(slot, priorities[i]);
  }
  return absl::OkStatus();
}

void Table::Close() {
  const MutexLock lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

absl::Status Table::CheckRows(const Schema& row_schema) const {
  if (row_schema_.empty() || row_schema == row_schema_) return absl::OkStatus();
  for (const auto& [name, type] : row_schema_) {
    if (!row_schema.contains(name)) return Invalid("column '", name, "' is missing");
    if (row_schema.at(name) != type) {
      return Invalid("a row of column '", name, "' is ", row_schema.at(name).ToString(), ", not ",
                     type.ToString());
    }
  }
  for (const auto& [name, type] : row_schema) {
    if (!row_schema_.contains(name)) return Invalid("the table has no column '", name, "'");
  }
  return absl::OkStatus();
}

absl::Status Table::CheckCount(int64_t count) const {
  const size_t item_bytes =
      ByteCount(StoredChunk::SampleSchema(row_schema_, options_, 1)) + 2 * sizeof(uint64_t);
  int64_t most = std::min<int64_t>(kMaxSamples, kMaxChunkBytes / item_bytes);
  if (options_.max_times_sampled > 0)
    most = std::min(most, options_.capacity * options_.max_times_sampled);
  if (count >= 0 && count <= most) return absl::OkStatus();
  return Invalid("cannot sample ", count, " items at once; this table gives up to ", most);
}

void Table::Add(const StoredChunk::Parts& parts) {
  if (parts.starts.empty()) return;
  const uint32_t chunk = TakeIndex(chunks_, free_chunks_);
  chunks_[chunk] = {parts.chunk, parts.starts.size(), chunks_added_++};
  stats_.bytes += parts.chunk->bytes();
  for (const StoredChunk::Start& start : parts.starts) {
    if (stats_.items == options_.capacity) Remove(evictor_->Select(random_).slot);
    // An item of unknown worth is as good as the best so far.
    const double priority = start.priority >= 0     ? start.priority
                            : highest_priority_ > 0 ? highest_priority_
                                                    : 1;
    highest_priority_ = std::max(highest_priority_, priority);
    const Slot slot = TakeIndex(items_, free_slots_);
    items_[slot] = {chunk, start.position, items_[slot].generation + 1, 0,
                    static_cast<float>(priority)};
    sampler_->Insert(slot, priority);
    evictor_->Insert(slot, priority);
    samples_left_ += options_.max_times_sampled;
    stats_.bytes += kBytesToKeepAnItem;
    ++stats_.items;
    ++stats_.inserted;
  }
}

void Table::Remove(Slot slot) {
  Item& item = items_[slot];
  sampler_->Remove(slot);
  evictor_->Remove(slot);
  // A slot whose generations have run out is retired, so that no key comes twice.
  if (++item.generation != 0) free_slots_.push_back(slot);
  samples_left_ -= options_.max_times_sampled - item.times_sampled;
  stats_.bytes -= kBytesToKeepAnItem;
  --stats_.items;
  if (Held& held = chunks_[item.chunk]; --held.items == 0) {
    stats_.bytes -= held.chunk->bytes();
    held.chunk = nullptr;
    free_chunks_.push_back(item.chunk);
  }
}

}  // namespace greenroom
