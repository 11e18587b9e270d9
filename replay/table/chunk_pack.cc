#include "replay/table/chunk_pack.h"

#include "zstd.h"

#include "replay/table/table_image.h"

namespace greenroom {
namespace {

constexpr int64_t kFactsOfAChunk = 3;  // Rows, environments, and whether images are compressed.

// Whether `frame` is one zstd frame of `size` bytes. The memory that it takes is fixed.
bool Decompresses(std::string_view frame, size_t size) {
  constexpr int kMaxWindowLog = 23;
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  thread_local std::string scratch(size_t{1} << 18, '\0');
  if (ZSTD_getFrameContentSize(frame.data(), frame.size()) != size) return false;
  ZSTD_DCtx_reset(context.get(), ZSTD_reset_session_only);
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, kMaxWindowLog);
  ZSTD_inBuffer in = {frame.data(), frame.size(), 0};
  for (size_t made = 0; made <= size;) {
    ZSTD_outBuffer out = {scratch.data(), scratch.size(), 0};
    const size_t left = ZSTD_decompressStream(context.get(), &out, &in);
    made += out.pos;
    if (left == 0) return made == size && in.pos == in.size;
    if (ZSTD_isError(left) != 0 || (out.pos == 0 && in.pos == in.size)) break;
  }
  return false;
}

}  // namespace

// What is left of one column's cells.
class ChunkPack::Source {
 public:
  static absl::StatusOr<Source> Open(const Columns& columns, const std::string& name) {
    Source source;
    GR_RETURN_IF_ERROR(NumbersOf<uint8_t>(columns, "data/" + name).status());
    source.data_ = columns.at("data/" + name).bytes();
    GR_ASSIGN_OR_RETURN(source.frames_, NumbersOf<int64_t>(columns, "frames/" + name));
    return source;
  }

  bool empty() const { return data_.empty() && frames_.empty(); }

  absl::StatusOr<StoredChunk::Cells> Take(const ColumnType& cell, size_t count, bool compressed) {
    StoredChunk::Cells cells = {.cell_bytes = cell.bytes()};
    size_t size = count * cells.cell_bytes;
    if (compressed) {
      if (count > frames_.size()) return Damaged("it is cut short");
      cells.offsets.reserve(count + 1);
      cells.offsets.push_back(size = 0);
      for (const int64_t bytes : frames_.first(count)) {
        if (bytes < 1 || std::cmp_greater(bytes, data_.size() - size) ||
            !Decompresses(data_.substr(size, bytes), cells.cell_bytes)) {
          return Damaged("an image cannot be decompressed");
        }
        cells.offsets.push_back(size += bytes);
      }
      frames_ = frames_.subspan(count);
    }
    if (size > data_.size()) return Damaged("it is cut short");
    cells.data = Column::OfText(data_.substr(0, size));
    data_.remove_prefix(size);
    return cells;
  }

 private:
  std::string_view data_;
  std::span<const int64_t> frames_;
};

Columns ChunkPack::Encode(std::span<const StoredChunks::value_type> chunks,
                          const Schema& row_schema) {
  std::vector<int64_t> facts;
  for (const auto& chunk : chunks) {
    const bool compressed = std::ranges::any_of(
        chunk->columns_, [](const StoredChunk::Cells& cells) { return !cells.offsets.empty(); });
    facts.insert(facts.end(), {chunk->rows(), chunk->environments(), compressed ? 1 : 0});
  }
  Columns columns = {{"extents", MatrixOf(facts, kFactsOfAChunk)}};
  size_t index = 0;
  for (const auto& [name, cell] : row_schema) {
    int64_t size = 0;
    for (const auto& chunk : chunks) size += std::ssize(chunk->columns_[index].data.bytes());
    std::string data;
    data.reserve(size);
    std::vector<int64_t> frames;
    for (const auto& chunk : chunks) {
      const StoredChunk::Cells& cells = chunk->columns_[index];
      data += cells.data.bytes();
      for (size_t i = 1; i < cells.offsets.size(); ++i)
        frames.push_back(static_cast<int64_t>(cells.offsets[i] - cells.offsets[i - 1]));
    }
    columns["data/" + name] = *Column::Adopt({DType::kUint8, {size}}, std::move(data));
    columns["frames/" + name] = Column::Of(frames);
    ++index;
  }
  return columns;
}

absl::StatusOr<StoredChunks> ChunkPack::Decode(const Columns& columns, const Schema& row_schema) {
  GR_ASSIGN_OR_RETURN(const auto facts, NumbersOf<int64_t>(columns, "extents", kFactsOfAChunk));
  if (row_schema.empty() && !facts.empty()) return Damaged("its chunks have no columns");
  std::vector<Source> sources;
  for (const auto& [name, cell] : row_schema) {
    GR_ASSIGN_OR_RETURN(sources.emplace_back(), Source::Open(columns, name));
  }
  const auto row_bytes = static_cast<double>(ByteCount(row_schema));
  StoredChunks chunks;
  for (size_t i = 0; i < facts.size(); i += kFactsOfAChunk) {
    const int64_t rows = facts[i];
    const int64_t environments = facts[i + 1];
    if (rows < 1 || environments < 1 ||
        static_cast<double>(rows) * static_cast<double>(environments) * row_bytes >
            static_cast<double>(kMaxUnpackedChunkBytes)) {
      return Damaged("a chunk cannot have ", rows, " rows of ", environments, " environments");
    }
    auto chunk = std::make_shared<StoredChunk>();
    chunk->rows_ = rows;
    chunk->environments_ = environments;
    chunk->columns_.reserve(row_schema.size());
    auto source = sources.begin();
    for (const auto& [name, cell] : row_schema) {
      const int64_t count = (rows + (StoredChunk::IsObservation(name) ? 1 : 0)) * environments;
      const bool compressed = facts[i + 2] != 0 && StoredChunk::IsImage(name, cell);
      GR_ASSIGN_OR_RETURN(StoredChunk::Cells cells,
                          Within("column '" + name + "'", source++->Take(cell, count, compressed)));
      if (const absl::Status added = chunk->Add(name, cell, std::move(cells)); !added.ok())
        return Damaged(added.message());
    }
    chunks.push_back(std::move(chunk));
  }
  if (!std::ranges::all_of(sources, &Source::empty)) return Damaged("it holds data of no chunk");
  return chunks;
}

}  // namespace greenroom
