// A chunk as a table keeps it. Items are windows on it, so each of its rows is stored once.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/data/chunk.h"
#include "replay/table/table_options.h"

namespace greenroom {

// Immutable, and so thread-safe.
class StoredChunk {
 public:
  // Where an item starts.
  struct Start {
    uint32_t position = 0;  // row · environments + environment
    float priority = -1;    // Below 0 if the chunk gave none.
  };

  struct Window {
    std::shared_ptr<const StoredChunk> chunk;
    uint32_t position = 0;
  };

  struct Parts {
    std::shared_ptr<const StoredChunk> chunk;
    Schema row_schema;
    std::vector<Start> starts;
  };

  // Checks the columns against each other, and compresses images. Fails with kInvalidArgument.
  static absl::StatusOr<Parts> Make(Columns columns, const TableOptions& options);

  // The types of `count` items: [row, item, ...], with the stack next for a stacked observation.
  static Schema SampleSchema(const Schema& row_schema, const TableOptions& options, int64_t count);

  // Every window's chunk was made with `options` and has `row_schema`.
  static Columns Gather(std::span<const Window> windows, const Schema& row_schema,
                        const TableOptions& options);

  int64_t bytes() const { return bytes_; }
  int64_t rows() const { return rows_; }  // Observations have one more.
  int64_t environments() const { return static_cast<int64_t>(environments_); }

  static bool IsObservation(std::string_view name);

 private:
  friend class ChunkPack;

  // One column. Cell i is row i / environments of environment i % environments.
  struct Cells {
    void Copy(size_t cell, std::byte* to) const;

    Column data;
    size_t cell_bytes = 0;
    std::vector<size_t> offsets;  // Set if each cell is a zstd frame.
  };

  static bool IsImage(std::string_view name, const ColumnType& cell);
  static Cells Compress(const Column& column, size_t cell_bytes);
  absl::Status Add(std::string_view name, const ColumnType& cell, Cells cells);
  bool IsValid(size_t cell) const { return valid_ == nullptr || valid_[cell] != 0; }
  void CopyStack(const Cells& cells, size_t cell, int64_t depth, std::byte* to) const;

  std::vector<Cells> columns_;  // In the order of their names.
  const uint8_t* valid_ = nullptr;
  int64_t rows_ = 0;
  size_t environments_ = 0;
  int64_t bytes_ = 0;
};

using StoredChunks = std::vector<std::shared_ptr<const StoredChunk>>;

}  // namespace greenroom
