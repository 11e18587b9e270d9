#include "replay/table/stored_chunk.h"

#include <cstring>

#include "zstd.h"

#include "common/core/limits.h"
#include "common/data/spec.h"
#include "replay/replay.h"

namespace greenroom {
namespace {

constexpr int kZstdLevel = 1;
constexpr int64_t kBytesToKeepAColumn = 160;

struct Extent {
  int64_t rows = -1;
  int64_t environments = -1;
};

absl::StatusOr<Extent> CommonExtent(const Columns& columns) {
  Extent extent;
  for (const auto& [name, column] : columns) {
    const Shape& shape = column.shape();
    if (shape.size() < 2 || column.bytes().empty()) {
      return Invalid("column '", name, "' is ", column.type().ToString(),
                     ", and must be a full [row, environment, ...]");
    }
    const int64_t rows = shape[0] - (StoredChunk::IsObservation(name) ? 1 : 0);
    if (extent.rows < 0) extent = {rows, shape[1]};
    if (rows != extent.rows || shape[1] != extent.environments) {
      return Invalid("column '", name, "' is ", column.type().ToString(), ", but the chunk has ",
                     extent.rows, " rows of ", extent.environments,
                     " environments (observations have one row more)");
    }
  }
  if (columns.empty()) return Invalid("the chunk has no columns");
  if (extent.rows * extent.environments > kMaxChunkSteps) {
    return Invalid("the chunk has ", extent.rows, " rows of ", extent.environments,
                   " environments, and the limit is ", kMaxChunkSteps, " in all");
  }
  return extent;
}

}  // namespace

bool StoredChunk::IsObservation(std::string_view name) {
  return IsWithin(name, kObservation) || name == kCriticState;
}

bool StoredChunk::IsImage(std::string_view name, const ColumnType& cell) {
  return IsObservation(name) && cell.dtype == DType::kUint8 && cell.shape.size() >= 2;
}

absl::Status StoredChunk::Add(std::string_view name, const ColumnType& cell, Cells cells) {
  const Cells& own = columns_.emplace_back(std::move(cells));
  if (name == kValid) {
    if (cell != ColumnType{DType::kUint8})
      return Invalid("column '", kValid, "' must be one uint8 a row");
    valid_ = own.data.As<uint8_t>().data();
  }
  bytes_ += std::ssize(own.data.bytes()) + 8 * std::ssize(own.offsets) + kBytesToKeepAColumn;
  return absl::OkStatus();
}

absl::StatusOr<StoredChunk::Parts> StoredChunk::Make(Columns columns, const TableOptions& options) {
  const auto priorities = columns.extract(kPriority);
  GR_ASSIGN_OR_RETURN(const Extent extent, CommonExtent(columns));
  // The first rows are only history, for the stacks of those after them.
  const int64_t history = options.frame_stack - 1;
  if (extent.rows < history + options.length) {
    return Invalid("the chunk has ", extent.rows, " rows, and an item needs ",
                   history + options.length);
  }
  const int64_t start_rows = (extent.rows - history - options.length) / options.stride + 1;
  if (!priorities.empty()) {
    const ColumnType wanted = {DType::kFloat32, {start_rows, extent.environments}};
    if (priorities.mapped().type() != wanted) {
      return Invalid("column '", kPriority, "' is ", priorities.mapped().type().ToString(),
                     ", not ", wanted.ToString());
    }
    GR_RETURN_IF_ERROR(CheckPriorities(priorities.mapped().As<float>()));
  }

  auto chunk = std::make_shared<StoredChunk>();
  Parts parts = {.chunk = chunk};
  chunk->rows_ = extent.rows;
  chunk->environments_ = extent.environments;
  chunk->columns_.reserve(columns.size());
  for (auto& [name, column] : columns) {
    const ColumnType cell = {column.dtype(), {column.shape().begin() + 2, column.shape().end()}};
    GR_RETURN_IF_ERROR(chunk->Add(name, cell,
                                  options.compress && IsImage(name, cell)
                                      ? Compress(column, cell.bytes())
                                      : Cells{std::move(column), cell.bytes()}));
    parts.row_schema[name] = cell;
  }
  for (int64_t i = 0; i < start_rows * extent.environments; ++i) {
    const int64_t row = history + i / extent.environments * options.stride;
    const auto position =
        static_cast<uint32_t>(row * extent.environments + i % extent.environments);
    if (!options.start_anywhere && !chunk->IsValid(position)) continue;
    parts.starts.push_back(
        {position, priorities.empty() ? -1 : priorities.mapped().As<float>()[i]});
  }
  return parts;
}

Schema StoredChunk::SampleSchema(const Schema& row_schema, const TableOptions& options,
                                 int64_t count) {
  Schema schema;
  for (const auto& [name, cell] : row_schema) {
    Shape leading = {options.length, count};
    if (IsObservation(name)) {
      leading[0] = options.transitions ? 2 : options.length + 1;
      if (options.frame_stack > 1) leading.push_back(options.frame_stack);
    }
    schema[name] = cell.Batched(leading);
  }
  return schema;
}

Columns StoredChunk::Gather(std::span<const Window> windows, const Schema& row_schema,
                            const TableOptions& options) {
  Columns columns = Allocate(SampleSchema(row_schema, options, std::ssize(windows)));
  size_t index = 0;
  for (auto& [name, column] : columns) {
    const bool is_observation = IsObservation(name);
    const int64_t depth = is_observation ? options.frame_stack : 1;
    std::byte* to = column.data();
    for (int64_t row = 0; row < column.shape()[0]; ++row) {
      for (const auto& [chunk, position] : windows) {
        size_t cell = position + row * chunk->environments_;
        // A transition ends after `length` steps, or at its episode's final observation.
        if (is_observation && options.transitions && row == 1) {
          for (int64_t steps = 1; steps < options.length && chunk->IsValid(cell); ++steps)
            cell += chunk->environments_;
        }
        const Cells& cells = chunk->columns_[index];
        chunk->CopyStack(cells, cell, depth, to);
        to += depth * cells.cell_bytes;
      }
    }
    ++index;
  }
  return columns;
}

// Oldest first. Before its episode's start, a stack repeats the first frame.
void StoredChunk::CopyStack(const Cells& cells, size_t cell, int64_t depth, std::byte* to) const {
  std::byte* frame = to + (depth - 1) * cells.cell_bytes;
  cells.Copy(cell, frame);
  for (; frame != to; frame -= cells.cell_bytes) {
    if (IsValid(cell - environments_)) {
      cells.Copy(cell -= environments_, frame - cells.cell_bytes);
    } else {
      std::memcpy(frame - cells.cell_bytes, frame, cells.cell_bytes);
    }
  }
}

void StoredChunk::Cells::Copy(size_t cell, std::byte* to) const {
  if (offsets.empty()) {
    std::memcpy(to, data.bytes().data() + cell * cell_bytes, cell_bytes);
    return;
  }
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  CHECK_EQ(ZSTD_decompressDCtx(context.get(), to, cell_bytes, data.bytes().data() + offsets[cell],
                               offsets[cell + 1] - offsets[cell]),
           cell_bytes);
}

StoredChunk::Cells StoredChunk::Compress(const Column& column, size_t cell_bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  Cells cells = {.cell_bytes = cell_bytes, .offsets = {0}};
  std::string frames;
  std::string frame(ZSTD_compressBound(cell_bytes), '\0');
  for (std::string_view rest = column.bytes(); !rest.empty(); rest.remove_prefix(cell_bytes)) {
    frames.append(frame, 0,
                  ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), rest.data(),
                                    cell_bytes, kZstdLevel));
    cells.offsets.push_back(frames.size());
  }
  cells.data = Column::OfText(frames);
  return cells;
}

}  // namespace greenroom
