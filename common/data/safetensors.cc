#include "common/data/safetensors.h"

#include <array>
#include <bit>
#include <cstring>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "xxhash.h"

#include "common/core/limits.h"
#include "common/core/text.h"
#include "common/data/json_numbers.h"

namespace greenroom {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array<std::string_view, 4> kDTypeCodes = {"F32", "F64", "I64", "U8"};  // By DType.
constexpr const char* kMetadata = "__metadata__";

// Covers contents, not layout, so that it survives a rewrite by another safetensors library.
std::string Checksum(const Metadata& metadata, const Columns& columns) {
  uint64_t hash = 0;
  const auto add = [&](std::string_view bytes) {
    hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash);
  };
  for (const auto& [key, value] : metadata) {
    if (key == "checksum") continue;
    add(key);
    add(value);
  }
  for (const auto& [name, column] : columns) {
    add(name);
    add(column.type().ToString());
    add(column.bytes());
  }
  return absl::StrCat(absl::Hex(hash, absl::kZeroPad16));
}

absl::StatusOr<Column> ReadColumn(const Json& entry, std::string_view& data, size_t& unclaimed) {
  const auto* code = std::ranges::find(kDTypeCodes, entry.at("dtype").get<std::string>());
  if (code == kDTypeCodes.end())
    return Damaged("unsupported dtype ", Excerpt(DumpJson(entry.at("dtype"))));
  GR_ASSIGN_OR_RETURN(Shape shape, IntegersAt(entry, "shape"));
  GR_ASSIGN_OR_RETURN(const std::vector<int64_t> offsets, IntegersAt(entry, "data_offsets"));
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[0] > offsets[1]) {
    return Damaged("its data_offsets are not a start and an end");
  }
  const auto begin = static_cast<size_t>(offsets[0]);
  const auto end = static_cast<size_t>(offsets[1]);
  if (end > data.size()) return Damaged("its data lies past the end");
  // Overlapping columns could make a small file take any amount of memory.
  if (end - begin > unclaimed) return Damaged("the tensors' data overlap");
  unclaimed -= end - begin;
  return Column::FromBytes({static_cast<DType>(code - kDTypeCodes.begin()), std::move(shape)},
                           data.substr(begin, end - begin));
}

absl::StatusOr<Archive> ReadArchive(const Format& format, const Json& header,
                                    std::string_view data) {
  Archive archive;
  if (header.contains(kMetadata)) archive.metadata = header.at(kMetadata).get<Metadata>();
  int version = 0;
  if (archive.metadata["format"] != format.name ||
      !absl::SimpleAtoi(archive.metadata["format_version"], &version) || version < 1) {
    return Damaged("not in the format ", format.name);
  }
  GR_RETURN_IF_ERROR(CheckVersion(format, version));
  size_t unclaimed = data.size();
  for (const auto& [name, entry] : header.items()) {
    if (name == kMetadata) continue;
    GR_ASSIGN_OR_RETURN(archive.columns[name],
                        Within(Excerpt(name), ReadColumn(entry, data, unclaimed)));
  }
  if (Checksum(archive.metadata, archive.columns) != archive.metadata["checksum"]) {
    return Damaged("the checksum does not match the contents");
  }
  return archive;
}

}  // namespace

ArchivePieces::ArchivePieces(const Format& format, Metadata metadata, const Columns& columns) {
  metadata["format"] = format.name;
  metadata["format_version"] = absl::StrCat(format.version);
  metadata["checksum"] = Checksum(metadata, columns);

  // The widest types go first, which aligns every column for readers that map the file.
  std::vector<const Columns::value_type*> order;
  for (const auto& named : columns) order.push_back(&named);
  std::ranges::stable_sort(order, std::greater(),
                           [](const auto* named) { return SizeOf(named->second.dtype()); });

  Json json = {{kMetadata, metadata}};
  size_t offset = 0;
  for (const auto* named : order) {
    const auto& [name, column] = *named;
    json[name] = {{"dtype", kDTypeCodes[static_cast<size_t>(column.dtype())]},
                  {"shape", column.shape()},
                  {"data_offsets", {offset, offset + column.bytes().size()}}};
    offset += column.bytes().size();
  }
  std::string header = DumpJson(json);
  header.append((8 - header.size() % 8) % 8, ' ');

  const uint64_t header_size = header.size();
  header_ = std::string(reinterpret_cast<const char*>(&header_size), sizeof header_size) + header;
  pieces_ = {header_};
  for (const auto* named : order) pieces_.push_back(named->second.bytes());
}

std::string EncodeArchive(const Format& format, Metadata metadata, const Columns& columns) {
  return absl::StrJoin(ArchivePieces(format, std::move(metadata), columns).pieces(), "");
}

absl::StatusOr<Archive> DecodeArchive(const Format& format, std::string_view bytes) {
  uint64_t header_size = 0;
  if (bytes.size() < sizeof header_size) return Damaged("too short to be a safetensors file");
  std::memcpy(&header_size, bytes.data(), sizeof header_size);
  bytes.remove_prefix(sizeof header_size);
  if (header_size > bytes.size()) return Damaged("not a safetensors file, or cut short");
  if (header_size > kMaxJsonBytes) {
    return Damaged("its header takes over ", kMaxJsonBytes >> 20, " MiB");
  }
  return ReadJson(bytes.substr(0, header_size), [&](const Json& header) {
    return ReadArchive(format, header, bytes.substr(header_size));
  });
}

absl::Status CheckVersion(const Format& format, int found) {
  if (found <= format.version) return absl::OkStatus();
  return absl::UnimplementedError(absl::StrCat(format.name, " version ", found,
                                               " needs a newer Greenroom; this one reads up to ",
                                               format.version));
}

}  // namespace greenroom
