// The input is a table's snapshot folder, taken apart so that a change can get past the checksums.
// It is a list of records, each after "\n##":
//
//   FILE/@KEY=TEXT       metadata
//   FILE/COLUMN=DWBYTES  a column: D is its dtype as a digit, and W its width, or 0 for a vector
//   FILE/=BYTES          the whole file as it is
//
// The file "image" stands for the table in an inline run's checkpoint.
#include "absl/log/check.h"
#include "absl/strings/str_split.h"

#include "common/data/safetensors.h"
#include "common/data/spec.h"
#include "replay/snapshot/snapshot_store.h"
#include "replay/table/table.h"
#include "tests/fuzz/target.h"
#include "tests/support/memory_file_system.h"

namespace greenroom {
namespace {

constexpr std::string_view kSeparator = "\n##";
constexpr const char* kFolder = "table";
constexpr const char* kImage = "image";
constexpr size_t kMaxBytesWorthSampling = 1 << 20;

Format FormatOf(std::string_view file) {
  return {file.starts_with("index") ? "greenroom.snapshot" : "greenroom.snapshot_pack", 1};
}

Column ToColumn(std::string_view record) {
  if (record.size() < 2) return {};
  const auto dtype = static_cast<DType>(record[0] & 3);
  const int64_t width = record[1] & 7;
  const std::string_view bytes = record.substr(2);
  const auto count = static_cast<int64_t>(bytes.size() / SizeOf(dtype));
  const ColumnType type = {dtype, width == 0 ? Shape{count} : Shape{count / width, width}};
  return Column::FromBytes(type, bytes.substr(0, type.bytes())).value();
}

std::string ToRecords(const std::string& file, const Archive& archive) {
  std::string records;
  for (const auto& [key, text] : archive.metadata) {
    if (key == "id" || key == "run_id")
      absl::StrAppend(&records, kSeparator, file, "/@", key, "=", text);
  }
  for (const auto& [name, column] : archive.columns) {
    absl::StrAppend(&records, kSeparator, file, "/", name, "=", static_cast<int>(column.dtype()),
                    column.shape().size() == 2 ? column.shape()[1] : 0, column.bytes());
  }
  return records;
}

Chunk MakeChunk(uint64_t sequence, const Schema& row_schema) {
  Chunk chunk = {.actor_boot = 1, .sequence = sequence};
  for (const auto& [name, cell] : row_schema) {
    const int64_t rows = StoredChunk::IsObservation(name) ? 5 : 4;
    Column& column = chunk.columns[name] = Column(cell.Batched({rows, 1}));
    std::fill_n(column.data(), column.bytes().size(), std::byte{1});
  }
  return chunk;
}

// Restores the image into tables of several kinds, which then go on working.
absl::Status Use(const TableImage& image) {
  const std::vector<TableOptions> kinds = {
      {.capacity = 100},
      {.capacity = 3, .sampler = "uniform", .evictor = "prioritized", .transitions = true},
      {.max_bytes = 2000, .sampler = "fifo", .evictor = "uniform", .max_times_sampled = 3}};
  for (TableOptions options : kinds) {
    options.length = image.options.at("length");
    options.stride = image.options.at("stride");
    options.frame_stack = std::min(image.options.at("frame_stack").get<int64_t>(), int64_t{1024});
    Table table(options, 1);
    GR_RETURN_IF_ERROR(table.Restore(image).status());
    CHECK_LE(table.stats().items, options.capacity);
    if (ByteCount(image.row_schema) * options.frame_stack >
        kMaxBytesWorthSampling / options.length) {
      continue;
    }
    if (table.stats().items > 0) {
      const Samples samples = table.Sample(1, 0).value();
      CHECK_OK(table.UpdatePriorities(samples.boot, samples.keys, std::vector{2.0F}));
      table.Sample(8, 0).IgnoreError();  // It may have too few samples left.
    }
    Chunk chunk = MakeChunk(1000, image.row_schema);
    table.Insert(chunk, 0).IgnoreError();  // It may be too short for an item.
    const absl::StatusOr<TableImage> again = DecodeImage(EncodeImage(table.Capture(true)));
    CHECK_OK(again);
    CHECK_EQ(std::ssize(again->items), table.stats().items);
  }
  return absl::OkStatus();
}

absl::Status Run(std::string_view input) {
  std::map<std::string, Archive> archives;
  MemoryFileSystem disk;
  CHECK_OK(disk.MakeFolders(kFolder));
  const auto write = [&](const std::string& file, std::string_view bytes) {
    CHECK_OK(disk.Write(Path(kFolder) / (file + ".safetensors"), bytes));
  };
  for (const std::string_view record : absl::StrSplit(input, kSeparator, absl::SkipEmpty())) {
    const std::pair<std::string_view, std::string_view> sides =
        absl::StrSplit(record, absl::MaxSplits('=', 1));
    const std::pair<std::string, std::string> names =
        absl::StrSplit(sides.first, absl::MaxSplits('/', 1));
    const auto& [file, name] = names;
    if (name.empty()) {
      write(file, sides.second);
    } else if (name.starts_with('@')) {
      archives[file].metadata[name.substr(1)] = sides.second;
    } else {
      archives[file].columns[name] = ToColumn(sides.second);
    }
  }
  if (archives.contains(kImage)) {
    GR_ASSIGN_OR_RETURN(const TableImage image, DecodeImage(archives.at(kImage).columns));
    return Use(image);
  }
  for (const auto& [file, archive] : archives) {
    write(file, EncodeArchive(FormatOf(file), archive.metadata, archive.columns));
  }
  SnapshotStore store(disk, kFolder, "");
  GR_ASSIGN_OR_RETURN(const std::optional<TableImage> image, store.Load());
  if (!image) return Damaged("no snapshot can be read");
  GR_RETURN_IF_ERROR(store.Save(*image));
  return Use(*image);
}

void AddSeeds(const std::string& name, const TableOptions& options, const Schema& row_schema,
              Seeds& seeds) {
  MemoryFileSystem disk;
  SnapshotStore store(disk, kFolder, "");
  CHECK_OK(store.Load());
  Table table(options, 1);
  for (uint64_t sequence = 1; sequence <= 2; ++sequence) {
    Chunk chunk = MakeChunk(sequence, row_schema);
    CHECK_OK(table.Insert(chunk, 0));
    CHECK_OK(table.Sample(2, 0));
    CHECK_OK(store.Save(table.Capture()));
  }
  seeds[name + "-image"] = ToRecords(kImage, {.columns = EncodeImage(table.Capture(true))});
  for (const auto& [path, bytes] : disk.files) {
    const std::string file = path.stem();
    seeds[name] += ToRecords(file, DecodeArchive(FormatOf(file), bytes).value());
    absl::StrAppend(&seeds[name + "-whole"], kSeparator, file, "/=", bytes);
  }
}

Seeds MakeSeeds() {
  Seeds seeds;
  AddSeeds("vectors", {.capacity = 6, .sampler = "uniform", .max_times_sampled = 3},
           {{kObservation, {DType::kFloat32, {2}}}, {kAction, {DType::kInt64}}}, seeds);
  AddSeeds("images", {.length = 2, .transitions = true, .frame_stack = 2},
           {{kObservation, {DType::kUint8, {6, 6}}}, {kValid, {DType::kUint8}}}, seeds);
  return seeds;
}

const bool kRegistered = Registry<FuzzTarget>::Add("snapshot", {Run, MakeSeeds});

}  // namespace
}  // namespace greenroom
