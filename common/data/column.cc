#include "common/data/column.h"

#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

#include "absl/strings/str_join.h"

#include "common/core/text.h"
#include "common/data/kernels.h"

namespace greenroom {
namespace {

struct DTypeFacts {
  std::string_view name;
  size_t size;
};
constexpr std::array<DTypeFacts, 4> kDTypes = {
    {{"float32", 4}, {"float64", 8}, {"int64", 8}, {"uint8", 1}}};

constexpr size_t kMaxRank = 16;
constexpr int64_t kMaxElements = int64_t{1} << 40;

absl::Status CheckFills(const ColumnType& type, std::string_view bytes) {
  GR_RETURN_IF_ERROR(CheckShape(type.shape));
  if (type.bytes() == bytes.size()) return absl::OkStatus();
  return Damaged(type.ToString(), " takes ", type.bytes(), " bytes, not ", bytes.size());
}

}  // namespace

size_t SizeOf(DType dtype) { return kDTypes[static_cast<size_t>(dtype)].size; }

std::string_view NameOf(DType dtype) { return kDTypes[static_cast<size_t>(dtype)].name; }

absl::StatusOr<DType> ParseDType(std::string_view name) {
  for (size_t i = 0; i < kDTypes.size(); ++i) {
    if (kDTypes[i].name == name) return static_cast<DType>(i);
  }
  return Damaged("unknown dtype '", Excerpt(name), "'");
}

int64_t ElementCount(std::span<const int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

absl::Status CheckShape(const Shape& shape) {
  if (shape.size() > kMaxRank) return Damaged("a shape has over ", kMaxRank, " dimensions");
  int64_t room = kMaxElements;
  for (const int64_t size : shape) {
    if (size < 0 || size > room) return Damaged("bad shape [", absl::StrJoin(shape, ", "), "]");
    room /= std::max<int64_t>(size, 1);
  }
  return absl::OkStatus();
}

ColumnType ColumnType::Batched(Shape leading) const {
  leading.insert(leading.end(), shape.begin(), shape.end());
  return {dtype, std::move(leading)};
}

std::string ColumnType::ToString() const {
  return absl::StrCat(NameOf(dtype), "[", absl::StrJoin(shape, ", "), "]");
}

Column& Column::operator=(const Column& other) {
  if (this == &other) return *this;
  type_ = other.type_;
  bytes_.reserve(kLeastCapacity);
  bytes_ = other.bytes_;
  return *this;
}

absl::StatusOr<Column> Column::FromBytes(ColumnType type, std::string_view bytes) {
  GR_RETURN_IF_ERROR(CheckFills(type, bytes));
  return Adopt(std::move(type), std::string(bytes));
}

absl::StatusOr<Column> Column::Adopt(ColumnType type, std::string bytes) {
  GR_RETURN_IF_ERROR(CheckFills(type, bytes));
  Column column;
  column.type_ = std::move(type);
  column.bytes_ = std::move(bytes);
  column.bytes_.reserve(kLeastCapacity);
  return column;
}

Column Column::Rows(int64_t begin, int64_t end) const {
  CHECK(0 <= begin && begin <= end && end <= shape().front());
  ColumnType type = type_;
  type.shape.front() = 1;
  const size_t row_bytes = type.bytes();
  type.shape.front() = end - begin;
  return *FromBytes(std::move(type), bytes().substr(begin * row_bytes, (end - begin) * row_bytes));
}

void Column::SetRow(int64_t row, std::string_view bytes) {
  CHECK(row < shape().front() && bytes.size() * shape().front() == bytes_.size());
  std::memcpy(data() + row * bytes.size(), bytes.data(), bytes.size());
}

Columns Allocate(const Schema& schema) {
  Columns columns;
  for (const auto& [name, type] : schema) columns.emplace(name, Column(type));
  return columns;
}

Schema SchemaOf(const Columns& columns) {
  Schema schema;
  for (const auto& [name, column] : columns) schema.emplace(name, column.type());
  return schema;
}

Schema Batched(Schema schema, const Shape& leading) {
  for (auto& [name, type] : schema) type = type.Batched(leading);
  return schema;
}

size_t ByteCount(const Schema& schema) {
  size_t bytes = 0;
  for (const auto& [name, type] : schema) bytes += type.bytes();
  return bytes;
}

size_t ByteCount(const Columns& columns) {
  size_t bytes = 0;
  for (const auto& [name, column] : columns) bytes += column.bytes().size();
  return bytes;
}

absl::Status CheckColumns(const Columns& columns, const Schema& schema) {
  for (const auto& [name, type] : schema) {
    const auto found = columns.find(name);
    if (found == columns.end()) return Damaged("'", name, "' is missing");
    if (found->second.type() != type) {
      return Damaged("'", name, "' is ", found->second.type().ToString(), ", not ",
                     type.ToString());
    }
  }
  return absl::OkStatus();
}

bool IsFinite(const Column& column) {
  if (column.dtype() == DType::kFloat32) return kernels::AllFinite(column.As<float>());
  if (column.dtype() != DType::kFloat64) return true;
  return std::ranges::all_of(column.As<double>(), [](double x) { return std::isfinite(x); });
}

void Nest(std::string_view prefix, Columns part, Columns& whole) {
  for (auto& [name, column] : part) whole[absl::StrCat(prefix, "/", name)] = std::move(column);
}

Columns Part(std::string_view prefix, const Columns& whole) {
  const std::string start = absl::StrCat(prefix, "/");
  Columns part;
  for (auto it = whole.lower_bound(start); it != whole.end() && it->first.starts_with(start);
       ++it) {
    part.emplace(it->first.substr(start.size()), it->second);
  }
  return part;
}

}  // namespace greenroom
