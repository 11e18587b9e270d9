#include "replay/snapshot/snapshot_store.h"

#include <ranges>

#include "absl/log/log.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

#include "common/data/safetensors.h"
#include "common/os/folders.h"
#include "replay/table/chunk_pack.h"

namespace greenroom {
namespace {

struct FileKind {
  std::string Name(int64_t number) const {
    return absl::StrFormat("%s%012d.safetensors", prefix, number);
  }

  // 0 unless `name` is that of such a file, with `suffix` after it.
  int64_t Number(std::string_view name, std::string_view suffix = "") const {
    int64_t number = 0;
    const bool ours = absl::SimpleAtoi(absl::StripPrefix(name, prefix).substr(0, 12), &number) &&
                      number > 0 && name == absl::StrCat(Name(number), suffix);
    return ours ? number : 0;
  }

  absl::StatusOr<Archive> Read(FileSystem& files, const Path& folder, int64_t number,
                               std::string_view suffix = "") const {
    const absl::StatusOr<std::string> bytes =
        files.Read(folder / absl::StrCat(Name(number), suffix), max_bytes);
    if (absl::IsNotFound(bytes.status())) return Damaged("it is missing");
    if (absl::IsOutOfRange(bytes.status())) return Damaged(bytes.status().message());
    GR_RETURN_IF_ERROR(bytes.status());
    return DecodeArchive(format, *bytes);
  }

  std::string_view prefix;
  Format format;
  size_t max_bytes;
};

constexpr FileKind kIndex = {"index-", {"greenroom.snapshot", 1}, size_t{64} << 30};
constexpr FileKind kPack = {"pack-", {"greenroom.snapshot_pack", 1}, size_t{4} << 30};

constexpr const char* kStaged = ".staged";

// Packs are rewritten once they hold this many chunks for each that is still in use.
constexpr int64_t kMostWaste = 4;

std::string Owner(const std::string& run_id) {
  return run_id.empty() ? "a server outside any run" : "run " + run_id;
}

// Takes out the chunks that are null, with their items.
void DropMissing(TableImage& image, std::vector<SnapshotStore::Place>& places) {
  std::erase_if(image.items, [&](const auto& item) { return image.chunks[item.chunk] == nullptr; });
  StoredChunks chunks;
  std::vector<SnapshotStore::Place> their_places;
  for (TableImage::Item& item : image.items) {
    if (auto& chunk = image.chunks[item.chunk]) {
      chunks.push_back(std::move(chunk));
      their_places.push_back(places[item.chunk]);
    }
    item.chunk = chunks.size() - 1;
  }
  image.chunks = std::move(chunks);
  places = std::move(their_places);
}

}  // namespace

absl::StatusOr<std::optional<TableImage>> SnapshotStore::Load(const std::stop_token& stop) {
  GR_RETURN_IF_ERROR(MakeFoldersDurably(files_, folder_));
  GR_ASSIGN_OR_RETURN(const std::vector<std::string> names, files_.List(folder_));
  Damage damage;
  for (const std::string& name : names) {
    for (const char* suffix : {"", ".damaged", kStaged}) {
      last_number_ =
          std::max({last_number_, kIndex.Number(name, suffix), kPack.Number(name, suffix)});
    }
    const int64_t number = kIndex.Number(name);
    if (number == 0) continue;
    absl::StatusOr<Index> index = ReadIndex(number);
    if (absl::IsDataLoss(index.status())) {
      damage[folder_ / name] = index.status().message();
      continue;
    }
    GR_RETURN_IF_ERROR(Within((folder_ / name).string(), index.status()));
    kept_[number] = std::move(index->packs);
  }

  std::optional<Index> chosen;
  for (const bool whole_only : {true, false}) {
    for (auto it = kept_.rbegin(); it != kept_.rend() && !chosen; ++it) {
      const Path file = folder_ / kIndex.Name(it->first);
      const auto is_damaged = [&](const auto& pack) {
        return damage.contains(folder_ / kPack.Name(pack.first));
      };
      if (damage.contains(file) || (whole_only && std::ranges::any_of(it->second, is_damaged)))
        continue;
      GR_ASSIGN_OR_RETURN(Index index, Within(file.string(), ReadIndex(it->first)));
      GR_ASSIGN_OR_RETURN(const bool whole, ReadPacks(index, damage, stop));
      if (const absl::Status fits = CheckWindows(index.image); !fits.ok()) {
        damage[file] = fits.message();
      } else if (whole || !whole_only) {
        const size_t listed = index.image.items.size();
        DropMissing(index.image, index.places);
        LOG_IF(WARNING, !damage.empty())
            << "falling back on " << file.string() << ", of whose " << listed << " items "
            << index.image.items.size() << " can be read";
        // Left in place, they would count among the kept ones.
        for (auto newer = it.base(); newer != kept_.end(); ++newer)
          damage.try_emplace(folder_ / kIndex.Name(newer->first), "it needs a damaged pack");
        chosen = std::move(index);
      }
    }
  }
  if (!chosen && !damage.empty()) {
    LOG(WARNING) << "no snapshot in " << folder_.string() << " can be read, so it starts empty";
    for (const std::string& name : names) {
      if (kPack.Number(name) != 0) damage.try_emplace(folder_ / name, "its index is damaged");
    }
  }
  GR_RETURN_IF_ERROR(SetAside(damage));
  std::erase_if(
      kept_, [&](const auto& kept) { return damage.contains(folder_ / kIndex.Name(kept.first)); });
  loaded_ = true;
  if (!chosen) return std::nullopt;
  Remember(chosen->image.chunks, chosen->places, std::move(chosen->packs));
  return std::move(chosen->image);
}

absl::StatusOr<TableImage> SnapshotStore::Peek() const {
  if (!files_.Exists(folder_)) return TableImage();
  GR_ASSIGN_OR_RETURN(const std::vector<std::string> names, files_.List(folder_));
  for (const std::string& name : std::views::reverse(names)) {
    if (kIndex.Number(name) == 0) continue;
    absl::StatusOr<Index> index = ReadIndex(kIndex.Number(name));
    if (absl::IsDataLoss(index.status())) continue;
    GR_RETURN_IF_ERROR(Within((folder_ / name).string(), index.status()));
    return std::move(index->image);
  }
  return TableImage();
}

absl::StatusOr<SnapshotStore::Index> SnapshotStore::ReadIndex(int64_t number,
                                                              std::string_view suffix) const {
  GR_ASSIGN_OR_RETURN(Archive archive, kIndex.Read(files_, folder_, number, suffix));
  if (const std::string& owner = archive.metadata["run_id"]; owner != run_id_) {
    return Invalid("it is a snapshot of ", Owner(owner), ", and this is ", Owner(run_id_),
                   "; choose another --dir");
  }
  Index index;
  GR_ASSIGN_OR_RETURN(index.image, DecodeItems(archive.columns));
  index.image.layout.reset();
  GR_ASSIGN_OR_RETURN(const auto packs, NumbersOf<int64_t>(archive.columns, "packs", 3));
  GR_ASSIGN_OR_RETURN(const auto places, NumbersOf<int64_t>(archive.columns, "places", 2));
  for (size_t i = 0; i < packs.size(); i += 3) {
    if (packs[i] < 1 || packs[i] >= number || !std::in_range<int32_t>(packs[i + 2]))
      return Damaged("it lists a pack that cannot be");
    index.packs[packs[i]] = {packs[i + 1], packs[i + 2]};
  }
  if (places.size() != 2 * index.image.chunks.size())
    return Damaged("its items and its chunks disagree");
  for (size_t i = 0; i < places.size(); i += 2) {
    const auto pack = index.packs.find(places[i]);
    if (pack == index.packs.end() || places[i + 1] < 0 || places[i + 1] >= pack->second.chunks)
      return Damaged("a chunk is in none of its packs");
    index.places.push_back({places[i], places[i + 1]});
  }
  return index;
}

absl::StatusOr<StoredChunks> SnapshotStore::ReadPack(int64_t number, const Index& index) const {
  GR_ASSIGN_OR_RETURN(Archive archive, kPack.Read(files_, folder_, number));
  const Pack& pack = index.packs.at(number);
  if (archive.metadata["id"] != absl::StrCat(pack.id))
    return Damaged("it belongs to another snapshot");
  GR_ASSIGN_OR_RETURN(StoredChunks chunks,
                      ChunkPack::Decode(archive.columns, index.image.row_schema));
  if (std::ssize(chunks) != pack.chunks) return Damaged("it has the wrong number of chunks");
  return chunks;
}

absl::StatusOr<bool> SnapshotStore::ReadPacks(Index& index, Damage& damage,
                                              const std::stop_token& stop) const {
  std::map<int64_t, std::vector<size_t>> wanted;  // Which chunks each pack has.
  for (size_t i = 0; i < index.places.size(); ++i) wanted[index.places[i].pack].push_back(i);
  bool whole = true;
  for (const auto& [number, own] : wanted) {
    if (stop.stop_requested()) return absl::CancelledError("stopped");
    const Path file = folder_ / kPack.Name(number);
    const absl::StatusOr<StoredChunks> chunks =
        damage.contains(file) ? Damaged(damage[file]) : ReadPack(number, index);
    if (absl::IsDataLoss(chunks.status())) {
      damage[file] = chunks.status().message();
      whole = false;
      continue;
    }
    GR_RETURN_IF_ERROR(Within(file.string(), chunks.status()));
    for (const size_t i : own) index.image.chunks[i] = (*chunks)[index.places[i].index];
  }
  return whole;
}

// Packs go first, so that a crash in between cannot leave them to be swept up as unused.
absl::Status SnapshotStore::SetAside(const Damage& damage) const {
  for (const auto& [file, reason] : std::views::reverse(damage)) {
    LOG(WARNING) << "skipping a damaged snapshot file: " << file.string() << ": " << reason;
    if (files_.Exists(file)) GR_RETURN_IF_ERROR(files_.Rename(file, file.string() + ".damaged"));
  }
  return absl::OkStatus();
}

absl::Status SnapshotStore::Save(const TableImage& image) {
  CHECK(loaded_);
  absl::Status status = Write(image);
  // After a failure too, which gives a full disk its room back.
  status.Update(Sweep());
  return status;
}

// Where each chunk is already. Pack 0 means that it has to be written.
std::vector<SnapshotStore::Place> SnapshotStore::PlacesToKeep(const StoredChunks& chunks) const {
  std::vector<Place> places(chunks.size());
  std::map<int64_t, int64_t> in_use;  // By pack.
  for (size_t i = 0; i < chunks.size(); ++i) {
    if (const auto found = written_.find(chunks[i].get()); found != written_.end())
      ++in_use[(places[i] = found->second.place).pack];
  }
  // Evicting the oldest empties packs one after another. Other evictors can leave a little of each.
  int64_t held = 0;
  for (const auto& [number, count] : in_use) held += packs_.at(number).chunks;
  if (held <= kMostWaste * std::ssize(chunks)) return places;
  for (Place& place : places) {
    if (place.pack != 0 && kMostWaste * in_use[place.pack] < packs_.at(place.pack).chunks)
      place = {};
  }
  return places;
}

absl::Status SnapshotStore::Write(const TableImage& image) {
  std::vector<Place> places = PlacesToKeep(image.chunks);
  Packs packs;
  GR_RETURN_IF_ERROR(WritePacks(image.chunks, image.row_schema, places, packs));
  GR_RETURN_IF_ERROR(WriteIndex(image, places, packs, ""));
  kept_[last_number_] = packs;
  while (kept_.size() > kKept) kept_.erase(kept_.begin());
  Remember(image.chunks, places, std::move(packs));
  return absl::OkStatus();
}

// Writes the chunks that have no place yet, and adds every chunk's pack to `packs`.
absl::Status SnapshotStore::WritePacks(const StoredChunks& all, const Schema& row_schema,
                                       std::vector<Place>& places, Packs& packs) {
  for (size_t next = 0; next < places.size();) {
    StoredChunks chunks;
    const int64_t number = last_number_ + 1;
    for (int64_t bytes = 0; next < places.size() && bytes < pack_bytes_; ++next) {
      if (const int64_t old = places[next].pack; old != 0) {
        packs[old] = packs_.at(old);
        continue;
      }
      places[next] = {number, std::ssize(chunks)};
      bytes += chunks.emplace_back(all[next])->bytes();
    }
    if (chunks.empty()) break;
    const Pack pack = {static_cast<int64_t>(UniqueId() >> 1), std::ssize(chunks)};
    packs[++last_number_] = pack;
    GR_RETURN_IF_ERROR(files_.WriteDurably(
        folder_ / kPack.Name(number), EncodeArchive(kPack.format, {{"id", absl::StrCat(pack.id)}},
                                                    ChunkPack::Encode(chunks, row_schema))));
  }
  return absl::OkStatus();
}

absl::Status SnapshotStore::WriteIndex(const TableImage& image, const std::vector<Place>& places,
                                       const Packs& packs, std::string_view suffix) {
  Columns columns = EncodeItems(image);
  std::vector<int64_t> numbers;
  for (const auto& [number, pack] : packs)
    numbers.insert(numbers.end(), {number, pack.id, pack.chunks});
  columns["packs"] = MatrixOf(numbers, 3);
  numbers.clear();
  for (const Place& place : places) numbers.insert(numbers.end(), {place.pack, place.index});
  columns["places"] = MatrixOf(numbers, 2);
  return files_.WriteDurably(folder_ / absl::StrCat(kIndex.Name(++last_number_), suffix),
                             EncodeArchive(kIndex.format, {{"run_id", run_id_}}, columns));
}

absl::StatusOr<std::vector<SnapshotStore::Place>> SnapshotStore::StageChunks(
    const StoredChunks& chunks, const Schema& row_schema) {
  CHECK(loaded_);
  std::vector<Place> places(chunks.size());
  GR_RETURN_IF_ERROR(WritePacks(chunks, row_schema, places, staged_));
  return places;
}

absl::Status SnapshotStore::StageIndex(const TableImage& image, const std::vector<Place>& places) {
  CHECK(loaded_);
  return WriteIndex(image, places, staged_, kStaged);
}

absl::Status SnapshotStore::CommitStaged() {
  GR_ASSIGN_OR_RETURN(const std::vector<std::string> names, files_.List(folder_));
  for (const std::string& name : names) {
    const int64_t number = kIndex.Number(name, kStaged);
    if (number == 0) continue;
    const Path file = folder_ / name;
    GR_ASSIGN_OR_RETURN(const Index index, Within(file.string(), ReadIndex(number, kStaged)));
    kept_ = {{number, index.packs}};
    GR_RETURN_IF_ERROR(Sweep());
    // A copy, since a power cut during a rename might leave neither name.
    if (!index.image.items.empty()) {
      GR_ASSIGN_OR_RETURN(const std::string bytes, files_.Read(file, kIndex.max_bytes));
      GR_RETURN_IF_ERROR(files_.WriteDurably(folder_ / kIndex.Name(number), bytes));
    }
    GR_RETURN_IF_ERROR(files_.Remove(file));
  }
  return files_.Sync(folder_);
}

void SnapshotStore::Remember(const StoredChunks& chunks, const std::vector<Place>& places,
                             Packs packs) {
  packs_ = std::move(packs);
  written_.clear();
  for (size_t i = 0; i < chunks.size(); ++i) written_[chunks[i].get()] = {chunks[i], places[i]};
}

// Indexes go for good before their packs do, so that every index on the disk is whole.
absl::Status SnapshotStore::Sweep() const {
  GR_ASSIGN_OR_RETURN(const std::vector<std::string> names, files_.List(folder_));
  for (const std::string& name : names) {
    const int64_t number = std::max(kIndex.Number(name), kIndex.Number(name, kStaged));
    if ((number != 0 && !kept_.contains(number)) || kIndex.Number(name, ".partial") != 0 ||
        kIndex.Number(name, ".staged.partial") != 0 || kPack.Number(name, ".partial") != 0) {
      GR_RETURN_IF_ERROR(files_.Remove(folder_ / name));
    }
  }
  GR_RETURN_IF_ERROR(files_.Sync(folder_));
  for (const std::string& name : names) {
    const int64_t number = kPack.Number(name);
    const auto needs_it = [&](const auto& kept) { return kept.second.contains(number); };
    if (number != 0 && std::ranges::none_of(kept_, needs_it))
      GR_RETURN_IF_ERROR(files_.Remove(folder_ / name));
  }
  return absl::OkStatus();
}

}  // namespace greenroom
