#include "learner/group/shares.h"

#include <cstring>

namespace greenroom {
namespace {

absl::StatusOr<Column> ShareOfColumn(std::span<const Columns> parts, const std::string& name,
                                     int64_t rank, int64_t size, int64_t before, int64_t after) {
  ColumnType type = parts.front().at(name).type();
  int64_t width = 0;
  for (const Columns& part : parts) {
    const auto found = part.find(name);
    if (found == part.end() || type.shape.size() < 2) return Damaged("it is not in every part");
    ColumnType own = found->second.type();
    own.shape.resize(type.shape.size());
    width += std::exchange(own.shape[1], type.shape[1]);
    if (own != type) return Damaged("its parts differ in type");
  }
  width += (before + after) * type.shape[1];
  if (width % size != 0) return Damaged(size, " learners cannot share a width of ", width);

  const int64_t rows = type.shape[0];
  const int64_t count = width / size;
  // Of each part, from the start of the share.
  int64_t offset = before * std::exchange(type.shape[1], count) - rank * count;
  const auto cell =
      static_cast<int64_t>(SizeOf(type.dtype)) * ElementCount(std::span(type.shape).subspan(2));
  Column share(type);
  for (const Columns& part : parts) {
    const Column& source = part.at(name);
    const int64_t part_width = source.shape()[1];
    const int64_t begin = std::max<int64_t>(offset, 0);
    const int64_t end = std::min(offset + part_width, count);
    for (int64_t row = 0; begin < end && row < rows; ++row) {
      std::memcpy(share.data() + (row * count + begin) * cell,
                  source.bytes().data() + (row * part_width + begin - offset) * cell,
                  (end - begin) * cell);
    }
    offset += part_width;
  }
  return share;
}

}  // namespace

absl::Status CheckDivides(const Config& config, std::string_view what, int64_t count) {
  if (count % config.learners == 0) return absl::OkStatus();
  return Invalid(what, " (", count, ") must be a multiple of learners (", config.learners,
                 "), who share it evenly");
}

absl::StatusOr<Columns> ShareOf(std::span<const Columns> parts, int64_t rank, int64_t size,
                                int64_t before, int64_t after) {
  Columns share;
  for (const auto& [name, column] : parts.front()) {
    GR_ASSIGN_OR_RETURN(share[name], Within(absl::StrCat("the batch's column '", name, "'"),
                                            ShareOfColumn(parts, name, rank, size, before, after)));
  }
  return share;
}

}  // namespace greenroom
