#include "replay/table/table_image.h"

#include <cmath>
#include <limits>

#include "replay/replay.h"
#include "replay/table/chunk_pack.h"

namespace greenroom {
namespace {

constexpr size_t kMaxDescriptionBytes = size_t{1} << 20;

template <typename Range, typename Read = std::identity>
Column Integers(const Range& values, Read read = {}) {
  Column column({DType::kInt64, {std::ssize(values)}});
  std::ranges::transform(values, column.As<int64_t>().begin(), read);
  return column;
}

absl::StatusOr<std::vector<uint32_t>> SmallIntegers(const Columns& columns, std::string_view name) {
  GR_ASSIGN_OR_RETURN(const auto numbers, NumbersOf<int64_t>(columns, name));
  if (!std::ranges::all_of(numbers, [](int64_t n) { return std::in_range<uint32_t>(n); }))
    return Damaged("'", name, "' holds a number that is out of range");
  return std::vector<uint32_t>(numbers.begin(), numbers.end());
}

std::string Describe(const TableImage& image) {
  Json columns = Json::object();
  for (const auto& [name, type] : image.row_schema)
    columns[name] = {{"dtype", NameOf(type.dtype)}, {"shape", type.shape}};
  return DumpJson({{"options", image.options},
                   {"columns", columns},
                   {"highest_priority", image.highest_priority},
                   {"balance", image.balance},
                   {"full", image.full}});
}

absl::StatusOr<TableImage> ReadDescription(const Json& json) {
  TableImage image = {.options = json.at("options"),
                      .highest_priority = json.at("highest_priority"),
                      .balance = json.at("balance"),
                      .full = json.at("full")};
  if (!(image.highest_priority >= 0 &&
        image.highest_priority <= std::numeric_limits<float>::max() &&
        std::isfinite(image.balance))) {
    return Damaged("its highest priority or its balance is out of range");
  }
  for (const char* key : {"length", "stride", "frame_stack"}) {
    const Json& value = std::as_const(image.options).at(key);
    if (!value.is_number_integer() || value < 1 || value > 1'000'000)
      return Damaged("its ", key, " is out of range");
  }
  size_t row_bytes = 0;
  for (const auto& [name, entry] : json.at("columns").items()) {
    ColumnType& type = image.row_schema[name];
    GR_ASSIGN_OR_RETURN(type.dtype, ParseDType(entry.at("dtype").get<std::string>()));
    for (const Json& size : entry.at("shape")) {
      if (!size.is_number_integer()) return Damaged("column '", name, "' has a bad shape");
      type.shape.push_back(size);
    }
    GR_RETURN_IF_ERROR(CheckShape(type.shape));
    row_bytes += type.bytes();
    if (type.bytes() == 0 || row_bytes > kMaxUnpackedChunkBytes)
      return Damaged("a row of column '", name, "' cannot be ", type.ToString());
  }
  return image;
}

absl::Status ReadItems(const Columns& columns, TableImage& image) {
  GR_ASSIGN_OR_RETURN(const auto counts, SmallIntegers(columns, "counts"));
  GR_ASSIGN_OR_RETURN(const auto positions, SmallIntegers(columns, "positions"));
  GR_ASSIGN_OR_RETURN(const auto times, SmallIntegers(columns, "times_sampled"));
  GR_ASSIGN_OR_RETURN(const auto priorities, NumbersOf<float>(columns, "priorities"));
  if (const absl::Status sound = CheckPriorities(priorities); !sound.ok())
    return Damaged(sound.message());
  size_t total = 0;
  for (const uint32_t count : counts) total += count;
  if (total != positions.size() || total != priorities.size() ||
      (!times.empty() && total != times.size()) || std::ranges::count(counts, 0) > 0) {
    return Damaged("its lists of items disagree");
  }
  image.chunks.resize(counts.size());
  image.items.reserve(total);
  for (uint32_t chunk = 0; chunk < counts.size(); ++chunk) {
    for (size_t i = image.items.size(), end = i + counts[chunk]; i < end; ++i)
      image.items.push_back({chunk, positions[i], priorities[i], times.empty() ? 0 : times[i]});
  }
  return absl::OkStatus();
}

std::vector<Slot> Sorted(std::vector<Slot> slots) {
  std::ranges::sort(slots);
  return slots;
}

absl::StatusOr<TableImage::Layout> ReadLayout(const Columns& columns, size_t items) {
  TableImage::Layout layout;
  GR_ASSIGN_OR_RETURN(layout.slots, SmallIntegers(columns, "slots"));
  GR_ASSIGN_OR_RETURN(layout.free_slots, SmallIntegers(columns, "free_slots"));
  GR_ASSIGN_OR_RETURN(layout.sampler_order, SmallIntegers(columns, "sampler_order"));
  GR_ASSIGN_OR_RETURN(layout.evictor_order, SmallIntegers(columns, "evictor_order"));
  GR_RETURN_IF_ERROR(CheckColumns(columns, {{"random", SaveRandom({&layout.random, 1}).type()}}));
  RestoreRandom(columns.at("random"), {&layout.random, 1});

  std::vector<Slot> all = Sorted(layout.slots);
  bool sound = all.size() == items;
  for (const auto* order : {&layout.sampler_order, &layout.evictor_order})
    sound = sound && (order->empty() || Sorted(*order) == all);
  all.insert(all.end(), layout.free_slots.begin(), layout.free_slots.end());
  std::ranges::sort(all);
  for (size_t i = 0; i < all.size(); ++i) sound = sound && all[i] == i;
  if (!sound) return Damaged("its lists of slots disagree");
  return layout;
}

}  // namespace

Column MatrixOf(std::span<const int64_t> numbers, int64_t width) {
  Column column({DType::kInt64, {std::ssize(numbers) / width, width}});
  std::ranges::copy(numbers, column.As<int64_t>().begin());
  return column;
}

Columns EncodeItems(const TableImage& image) {
  using Item = TableImage::Item;
  Columns columns;
  columns["description"] = Column::OfText(Describe(image));
  std::vector<int64_t> counts(image.chunks.size());
  for (const Item& item : image.items) ++counts[item.chunk];
  columns["counts"] = Column::Of(counts);
  columns["positions"] = Integers(image.items, &Item::position);
  columns["priorities"] = Column({DType::kFloat32, {std::ssize(image.items)}});
  std::ranges::transform(image.items, columns["priorities"].As<float>().begin(), &Item::priority);
  const bool counted =
      std::ranges::any_of(image.items, [](const Item& item) { return item.times_sampled > 0; });
  columns["times_sampled"] = Integers(
      std::span(image.items).first(counted ? image.items.size() : 0), &Item::times_sampled);

  std::vector<int64_t> sequences;
  for (const auto& [actor, sequence] : image.sequences) {
    sequences.push_back(static_cast<int64_t>(actor));
    sequences.push_back(static_cast<int64_t>(sequence));
  }
  columns["sequences"] = MatrixOf(sequences, 2);

  if (const auto& layout = image.layout) {
    columns["layout/slots"] = Integers(layout->slots);
    columns["layout/free_slots"] = Integers(layout->free_slots);
    columns["layout/sampler_order"] = Integers(layout->sampler_order);
    columns["layout/evictor_order"] = Integers(layout->evictor_order);
    columns["layout/random"] = SaveRandom({&layout->random, 1});
  }
  return columns;
}

absl::StatusOr<TableImage> DecodeItems(const Columns& columns) {
  GR_ASSIGN_OR_RETURN(const auto text, NumbersOf<uint8_t>(columns, "description"));
  if (text.size() > kMaxDescriptionBytes) return Damaged("its description is over 1 MiB");
  GR_ASSIGN_OR_RETURN(TableImage image,
                      ReadJson(columns.at("description").bytes(), ReadDescription));
  GR_RETURN_IF_ERROR(ReadItems(columns, image));
  GR_ASSIGN_OR_RETURN(const auto sequences, NumbersOf<int64_t>(columns, "sequences", 2));
  for (size_t i = 0; i < sequences.size(); i += 2)
    image.sequences.emplace_back(sequences[i], sequences[i + 1]);
  if (const Columns layout = Part("layout", columns); !layout.empty()) {
    GR_ASSIGN_OR_RETURN(image.layout, ReadLayout(layout, image.items.size()));
  }
  return image;
}

absl::Status CheckWindows(const TableImage& image) {
  const int64_t length = image.options.at("length");
  const int64_t history = image.options.at("frame_stack").get<int64_t>() - 1;
  for (const TableImage::Item& item : image.items) {
    const StoredChunk* chunk = image.chunks[item.chunk].get();
    if (chunk == nullptr) continue;
    const int64_t row = item.position / chunk->environments();
    if (row < history || row + length > chunk->rows())
      return Damaged("an item lies outside its chunk");
  }
  return absl::OkStatus();
}

Columns EncodeImage(const TableImage& image) {
  Columns columns = EncodeItems(image);
  Nest("chunks", ChunkPack::Encode(image.chunks, image.row_schema), columns);
  return columns;
}

absl::StatusOr<TableImage> DecodeImage(const Columns& columns) {
  GR_ASSIGN_OR_RETURN(TableImage image, DecodeItems(columns));
  GR_ASSIGN_OR_RETURN(StoredChunks chunks,
                      ChunkPack::Decode(Part("chunks", columns), image.row_schema));
  if (chunks.size() != image.chunks.size()) return Damaged("its items and its chunks disagree");
  image.chunks = std::move(chunks);
  GR_RETURN_IF_ERROR(CheckWindows(image));
  return image;
}

}  // namespace greenroom
