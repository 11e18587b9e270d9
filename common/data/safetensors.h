// The safetensors container: named columns and a map of strings. Policies and checkpoints use it.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/data/column.h"

namespace greenroom {

using Metadata = std::map<std::string, std::string, std::less<>>;

struct Archive {
  Metadata metadata;
  Columns columns;
};

// Which of Greenroom's formats an archive is in, and the newest version that this build knows.
struct Format {
  std::string_view name;
  int version = 1;
};

// A file's bytes, in pieces. All but the first are the columns' own, so those must outlive it.
class ArchivePieces {
 public:
  // Adds "format", "format_version" and "checksum" to the metadata.
  ArchivePieces(const Format& format, Metadata metadata, const Columns& columns);
  ArchivePieces(const ArchivePieces&) = delete;
  ArchivePieces& operator=(const ArchivePieces&) = delete;

  std::span<const std::string_view> pieces() const { return pieces_; }

 private:
  std::string header_;
  std::vector<std::string_view> pieces_;
};

// The same, joined.
std::string EncodeArchive(const Format& format, Metadata metadata, const Columns& columns);

// Fails with kUnimplemented on a newer version, and with kDataLoss on anything else that is wrong.
absl::StatusOr<Archive> DecodeArchive(const Format& format, std::string_view bytes);

// Refuses a `found` version that is newer than `format`'s.
absl::Status CheckVersion(const Format& format, int found);

}  // namespace greenroom
