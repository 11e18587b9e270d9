#pragma once

#include <span>

#include "replay/table/stored_chunk.h"

namespace greenroom {

// With its images decompressed. No message can bring a larger chunk.
inline constexpr size_t kMaxUnpackedChunkBytes = size_t{2} << 30;

// Many stored chunks as a few columns. Images stay compressed.
class ChunkPack {
 public:
  // Every chunk has `row_schema`.
  static Columns Encode(std::span<const StoredChunks::value_type> chunks, const Schema& row_schema);

  // Fails with kDataLoss unless every cell of every chunk can be read. No row of `row_schema` is
  // empty or over kMaxUnpackedChunkBytes.
  static absl::StatusOr<StoredChunks> Decode(const Columns& columns, const Schema& row_schema);

 private:
  class Source;
};

}  // namespace greenroom
