// One table's snapshots. docs/formats/snapshot.md describes the files.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "absl/container/flat_hash_map.h"

#include "common/os/file_system.h"
#include "replay/table/table_image.h"

namespace greenroom {

// A snapshot is an index of items, and the packs that hold their chunks. Snapshots share packs, so
// a save writes only the chunks that are new. Not thread-safe, and one store to a folder.
class SnapshotStore {
 public:
  static constexpr size_t kKept = 3;
  static constexpr int64_t kPackBytes = int64_t{64} << 20;

  // Where a chunk is.
  struct Place {
    int64_t pack = 0;
    int64_t index = 0;
  };

  // `run_id` is empty for a server that is in no run. A pack ends once it reaches `pack_bytes`.
  SnapshotStore(FileSystem& files, Path folder, std::string run_id, int64_t pack_bytes = kPackBytes)
      : files_(files),
        folder_(std::move(folder)),
        run_id_(std::move(run_id)),
        pack_bytes_(pack_bytes) {}

  // The newest whole snapshot; failing that, what can be read of the newest; or else nothing. Each
  // damaged file is set aside with a warning. A snapshot of another run or in a newer format is an
  // error, and changes nothing. Call it once, before Save.
  absl::StatusOr<std::optional<TableImage>> Load(const std::stop_token& stop = {});

  // Writes a snapshot, and removes what only those before the kKept newest needed. Whatever stops
  // it, the earlier snapshots stay whole.
  absl::Status Save(const TableImage& image);

  // The newest index that is whole, with null chunks, or an empty image. It changes nothing.
  absl::StatusOr<TableImage> Peek() const;

  // A staged snapshot is written in parts, after Load, and counts for nothing until it is
  // committed. So several folders can change together. `image` has a null chunk for each place.
  absl::StatusOr<std::vector<Place>> StageChunks(const StoredChunks& chunks,
                                                 const Schema& row_schema);
  absl::Status StageIndex(const TableImage& image, const std::vector<Place>& places);
  absl::Status DropStaged() const { return Sweep(); }

  // In place of Load: makes the staged snapshot, if there is one, the folder's only one. An empty
  // one leaves none. If it is cut off, it must be done again before the folder is read.
  absl::Status CommitStaged();

 private:
  struct Pack {
    int64_t id = 0;  // Random, so that no other file can stand in for it.
    int64_t chunks = 0;
  };
  using Packs = std::map<int64_t, Pack>;  // By number.
  struct Index {
    TableImage image;
    Packs packs;
    std::vector<Place> places;  // One for each chunk.
  };
  struct Written {
    std::weak_ptr<const StoredChunk> pin;  // Keeps any other chunk from getting its address.
    Place place;
  };
  using Damage = std::map<Path, std::string>;  // What is wrong with each file.

  absl::StatusOr<Index> ReadIndex(int64_t number, std::string_view suffix = "") const;
  absl::StatusOr<StoredChunks> ReadPack(int64_t number, const Index& index) const;
  // Fills in the chunks of the packs that are whole, and returns whether all are.
  absl::StatusOr<bool> ReadPacks(Index& index, Damage& damage, const std::stop_token& stop) const;
  absl::Status SetAside(const Damage& damage) const;

  std::vector<Place> PlacesToKeep(const StoredChunks& chunks) const;
  absl::Status Write(const TableImage& image);
  absl::Status WritePacks(const StoredChunks& all, const Schema& row_schema,
                          std::vector<Place>& places, Packs& packs);
  absl::Status WriteIndex(const TableImage& image, const std::vector<Place>& places,
                          const Packs& packs, std::string_view suffix);
  void Remember(const StoredChunks& chunks, const std::vector<Place>& places, Packs packs);
  absl::Status Sweep() const;

  FileSystem& files_;
  const Path folder_;
  const std::string run_id_;
  const int64_t pack_bytes_;

  bool loaded_ = false;
  int64_t last_number_ = 0;        // Of any file that the folder has held.
  std::map<int64_t, Packs> kept_;  // What each index needs, by its number.
  Packs staged_;
  // As of the last snapshot:
  Packs packs_;
  absl::flat_hash_map<const StoredChunk*, Written> written_;
};

}  // namespace greenroom
