// The half of Table that copies its contents out and in.
#include <numeric>
#include <thread>

#include "absl/strings/str_join.h"

#include "replay/table/table.h"

namespace greenroom {
namespace {

constexpr size_t kSlotsInASlice = 1 << 14;

// Those of `keys` whose values differ, as "key (before -> now)".
std::string Changes(const Json& before, const Json& now, std::initializer_list<const char*> keys) {
  std::vector<std::string> changes;
  for (const char* key : keys) {
    if (const Json old = before.value(key, Json()); old != now.at(key))
      changes.push_back(absl::StrCat(key, " (", DumpJson(old), " -> ", DumpJson(now.at(key)), ")"));
  }
  return absl::StrJoin(changes, ", ");
}

}  // namespace

uint64_t Table::changes() const {
  const MutexLock lock(mutex_);
  return changes_;
}

TableImage Table::Capture(bool with_layout) const {
  TableImage image = {.options = options_.Values()};
  MutexLock lock(mutex_);
  image.row_schema = row_schema_;
  image.sequences = sequences_.Entries();
  image.highest_priority = highest_priority_;
  image.balance = limiter_.balance();
  image.full = full_;
  TableImage::Layout layout;
  if (with_layout) layout = {{}, free_slots_, sampler_->Order(), evictor_->Order(), random_};
  const uint64_t chunks_before = chunks_added_;
  const size_t slots = items_.size();
  const size_t places = chunks_.size();
  const size_t most = stats_.items;
  lock.Unlock();

  // A place holds one chunk for as long as any of that chunk's items is left, so the slices agree.
  std::vector<Held> held(places);
  std::vector<std::pair<Item, Slot>> found;
  std::vector<std::pair<Item, Slot>> slice;
  found.reserve(most);
  slice.reserve(kSlotsInASlice);
  for (size_t slot = 0; slot < slots; slice.clear()) {
    lock.Lock();
    for (const size_t end = std::min(slots, slot + kSlotsInASlice); slot < end; ++slot) {
      const Item& item = items_[slot];
      if (item.generation % 2 == 0 || chunks_[item.chunk].age >= chunks_before) continue;
      if (held[item.chunk].chunk == nullptr) held[item.chunk] = chunks_[item.chunk];
      slice.emplace_back(item, slot);
    }
    lock.Unlock();
    found.insert(found.end(), slice.begin(), slice.end());
    std::this_thread::yield();
  }

  std::ranges::sort(found, {}, [&](const auto& entry) {
    return std::pair(held[entry.first.chunk].age, entry.first.position);
  });
  image.items.reserve(found.size());
  for (const auto& [item, slot] : found) {
    if (auto& chunk = held[item.chunk].chunk) image.chunks.push_back(std::move(chunk));
    image.items.push_back({static_cast<uint32_t>(image.chunks.size() - 1), item.position,
                           item.priority, item.times_sampled});
    if (with_layout) layout.slots.push_back(slot);
  }
  if (with_layout) image.layout = std::move(layout);
  return image;
}

absl::StatusOr<std::string> Table::Restore(const TableImage& image) {
  const Json now = options_.Values();
  if (const std::string fixed = Changes(image.options, now, {"length", "stride", "frame_stack"});
      !fixed.empty()) {
    return Invalid("the stored items do not fit a change of ", fixed);
  }
  const MutexLock lock(mutex_);
  CHECK(items_.empty());
  if (!image.row_schema.empty()) {
    GR_RETURN_IF_ERROR(
        Within("the stored items do not fit the config's columns", CheckRows(image.row_schema)));
    row_schema_ = image.row_schema;
  }
  for (const auto& [actor, sequence] : image.sequences) sequences_.Note(actor, sequence);
  highest_priority_ = image.highest_priority;
  if (Changes(image.options, now, {"samples_per_insert", "window"}).empty())
    limiter_.set_balance(image.balance);
  full_ = image.full && Changes(image.options, now, {"max_bytes"}).empty();
  Fill(image);

  const int64_t limit = options_.max_times_sampled;
  for (Slot slot = 0; limit > 0 && slot < items_.size(); ++slot) {
    if (items_[slot].times_sampled >= limit) Remove(slot);
  }
  while (stats_.items > options_.capacity) Remove(evictor_->Select(random_).slot);
  for (; options_.max_bytes && stats_.bytes > *options_.max_bytes; full_ = true)
    Remove(evictor_->Select(random_).slot);

  std::string news =
      Changes(image.options, now,
              {"capacity", "max_bytes", "sampler", "evictor", "alpha", "min_size",
               "samples_per_insert", "compress", "window", "max_times_sampled", "transitions"});
  if (news.empty()) return news;
  return absl::StrCat("the config changes ", news, ", which keeps ", stats_.items, " of ",
                      image.items.size(), " items");
}

void Table::Fill(const TableImage& image) {
  TableImage::Layout layout = {.random = random_};
  if (image.layout) {
    layout = *image.layout;
  } else {
    layout.slots.resize(image.items.size());
    std::iota(layout.slots.begin(), layout.slots.end(), 0);
  }
  random_ = layout.random;
  free_slots_ = std::move(layout.free_slots);
  items_.resize(layout.slots.size() + free_slots_.size());
  for (const auto& chunk : image.chunks) {
    chunks_.push_back({chunk, 0, chunks_added_++});
    stats_.bytes += chunk->bytes();
  }
  for (size_t i = 0; i < image.items.size(); ++i) {
    const TableImage::Item& item = image.items[i];
    const uint32_t times_sampled = options_.max_times_sampled > 0 ? item.times_sampled : 0;
    items_[layout.slots[i]] = {item.chunk, item.position, 1, times_sampled, item.priority};
    ++chunks_[item.chunk].items;
    samples_left_ += options_.max_times_sampled - times_sampled;
    stats_.bytes += kBytesToKeepAnItem;
    ++stats_.items;
  }
  const auto fill = [&](Selector& selector, const std::vector<Slot>& order, bool same_kind)
                        GR_REQUIRES(mutex_) {
                          for (const Slot slot : same_kind && !order.empty() ? order : layout.slots)
                            selector.Insert(slot, items_[slot].priority);
                        };
  fill(*sampler_, layout.sampler_order, image.options.value("sampler", Json()) == options_.sampler);
  fill(*evictor_, layout.evictor_order, image.options.value("evictor", Json()) == options_.evictor);
}

}  // namespace greenroom
