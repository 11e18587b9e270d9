#include "replay/table/table_options.h"

#include "common/core/limits.h"
#include "common/data/chunk.h"
#include "replay/table/selector.h"

namespace greenroom {
namespace {

absl::StatusOr<ColumnType> ReadColumnType(const std::string& name, const Json& json) {
  std::string dtype = "float32";
  Shape shape;
  Options options;
  options.Add("dtype", dtype, "").OneOf({"float32", "float64", "int64", "uint8"});
  options.Add("shape", shape, "").AtLeast(1);
  const auto read = [&]() -> absl::Status {
    GR_ASSIGN_OR_RETURN(const Setting setting, ParseYaml(ToInlineYaml(json), ""));
    GR_RETURN_IF_ERROR(options.Read(setting));
    return CheckShape(shape);
  };
  if (const absl::Status status = read(); !status.ok())
    return Invalid("columns.", name, ": ", status.message());
  return ColumnType{*ParseDType(dtype), shape};
}

}  // namespace

void TableOptions::DeclareShared(Options options) {
  options.Add("capacity", capacity, "The most items. On-policy, an item is a chunk.")
      .Between(1, 2e9);
  options.Add("max_bytes", max_bytes, "The most bytes. On-policy, by default 1 GiB.").AtLeast(1);
  options.Add("sampler", sampler, "Picks the items to sample.").OneOf(SelectorNames());
  options.Add("evictor", evictor, "Picks the item to remove when there is no room.")
      .OneOf(SelectorNames());
  options.Add("alpha", alpha, "`prioritized` picks in proportion to priority to this power.")
      .Between(0, 4);
  options.Add("min_size", min_size, "Sampling waits for this many items.").AtLeast(0);
  options
      .Add("samples_per_insert", samples_per_insert,
           "Holds sampling and inserting to this ratio of items.")
      .Between(0, 1e6);
  options.Add("compress", compress,
              "Keep images, which are uint8 observations of 2 or more dimensions, in zstd.");
  options
      .Add("snapshot_seconds", snapshot_seconds,
           "Time between a shard's snapshots. With 0, replay is neither saved nor restored.")
      .AtLeast(0);
}

void TableOptions::Declare(Options options) {
  DeclareShared(options);
  options
      .Add("window", window,
           "How many samples inserting may run ahead. By default, those of 1000 inserts.")
      .Above(0);
  options
      .Add("max_times_sampled", max_times_sampled,
           "An item is removed after this many samples. 0 is never.")
      .Between(0, 1e9);
  options.Add("length", length, "Rows in an item.").Between(1, 1e6);
  options.Add("start_anywhere", start_anywhere, "An item may start at a row that is not valid.");
  options.Add("stride", stride, "Rows from one item's start to the next's.").Between(1, 1e6);
  options.Add("transitions", transitions,
              "Give only an item's first observation and the one to bootstrap from.");
  options
      .Add("frame_stack", frame_stack,
           "Give each observation with those before it, this many in all.")
      .Between(1, 1024);
  options.Add("columns", columns,
              "`{NAME: {dtype, shape}}` for one row. By default, the first chunk decides.");
}

Json TableOptions::Values() const {
  TableOptions copy = *this;
  const Options options;
  copy.Declare(options);
  return options.Values();
}

absl::StatusOr<Schema> TableOptions::RowSchema() const {
  if (columns.size() > kMaxColumns) return Invalid("columns has over ", kMaxColumns, " entries");
  Schema schema;
  for (const auto& [name, json] : columns.items()) {
    if (!json.is_object()) return Invalid("columns.", name, " must be a map of dtype and shape");
    GR_ASSIGN_OR_RETURN(schema[name], ReadColumnType(name, json));
  }
  if (ByteCount(schema) > kMaxChunkBytes / length) {
    return Invalid("columns: an item's rows would not fit the largest chunk, of ",
                   kMaxChunkBytes >> 30, " GiB");
  }
  return schema;
}

absl::StatusOr<TableSet> ParseTables(std::string_view yaml, std::string_view source) {
  GR_ASSIGN_OR_RETURN(const Setting root, ParseYaml(yaml, source));
  const Setting* entries = root.Find("tables");
  if (entries == nullptr || entries->kind != Setting::Kind::kMap || entries->children.empty()) {
    return Invalid(source, " needs 'tables', with a map of options under each table's name");
  }
  if (entries->children.size() > kMaxTables)
    return Invalid(source, " has over ", kMaxTables, " tables");
  TableSet tables;
  Options options;
  for (const Setting& entry : entries->children) {
    if (entry.key.empty() || entry.key.find('.') != std::string::npos) {
      return Invalid(entry.origin, ": a table's name cannot be empty or hold a dot");
    }
    tables[entry.key].Declare(options.Section("tables").Section(entry.key));
  }
  GR_RETURN_IF_ERROR(options.Read(root));
  for (const auto& [name, table] : tables) {
    GR_RETURN_IF_ERROR(Within("tables." + name, table.RowSchema().status()));
    if (table.min_size > table.capacity)
      return Invalid("tables.", name, ": min_size exceeds capacity, so nothing could be sampled");
  }
  return tables;
}

std::string ToYaml(const TableSet& tables) {
  Json values;
  for (const auto& [name, table] : tables) values["tables"][name] = table.Values();
  return ToYaml(values);
}

}  // namespace greenroom
