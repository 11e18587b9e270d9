// A table's contents, apart from the table: what snapshots and inline checkpoints store.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "replay/table/selector.h"
#include "replay/table/sequence_book.h"
#include "replay/table/stored_chunk.h"

namespace greenroom {

struct TableImage {
  struct Item {
    uint32_t chunk = 0;  // An index into `chunks`.
    uint32_t position = 0;
    float priority = 0;  // As it was given, before any exponent.
    uint32_t times_sampled = 0;
  };

  // What it takes, besides, to go on with the very draws that the table would have made.
  struct Layout {
    std::vector<Slot> slots;  // One for each item.
    std::vector<Slot> free_slots;
    std::vector<Slot> sampler_order;  // See Selector::Order.
    std::vector<Slot> evictor_order;
    Random random;
  };

  Json options = Json::object();  // As TableOptions::Values gives them.
  Schema row_schema;
  StoredChunks chunks;      // Oldest first. Shared with the table, and not copied.
  std::vector<Item> items;  // Oldest first.
  std::vector<SequenceBook::Entry> sequences;
  double highest_priority = 0;
  double balance = 0;  // The limiter's.
  bool full = false;   // Bytes have forced an item out.
  std::optional<Layout> layout;
};

// The readers below take any columns, and fail with kDataLoss on those that no writer made. They
// allocate in proportion to their input. docs/formats/snapshot.md describes the columns.

// All but the chunks' data, which leaves DecodeItems' chunks null.
Columns EncodeItems(const TableImage& image);
absl::StatusOr<TableImage> DecodeItems(const Columns& columns);

// Succeeds if every item lies within its chunk. Items of a null chunk are not looked at.
absl::Status CheckWindows(const TableImage& image);

// The whole image, chunks and all.
Columns EncodeImage(const TableImage& image);
absl::StatusOr<TableImage> DecodeImage(const Columns& columns);

// The numbers of a column that has one dimension, or two if there is a `width`.
template <typename T>
absl::StatusOr<std::span<const T>> NumbersOf(const Columns& columns, std::string_view name,
                                             std::optional<int64_t> width = std::nullopt) {
  const auto found = columns.find(name);
  if (found == columns.end()) return Damaged("'", name, "' is missing");
  const Column& column = found->second;
  if (column.dtype() != DTypeOf<T>() || column.shape().size() != (width ? 2 : 1) ||
      (width && column.shape()[1] != *width)) {
    return Damaged("'", name, "' cannot be ", column.type().ToString());
  }
  return column.As<T>();
}

// The reverse, for two dimensions.
Column MatrixOf(std::span<const int64_t> numbers, int64_t width);

}  // namespace greenroom
