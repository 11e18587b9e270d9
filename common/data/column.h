// Columns are how all bulk data is held: observations, chunks, weights and saved state.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/log/check.h"

#include "common/core/status.h"

namespace greenroom {

enum class DType : uint8_t { kFloat32, kFloat64, kInt64, kUint8 };

size_t SizeOf(DType dtype);
std::string_view NameOf(DType dtype);  // As numpy spells it.
absl::StatusOr<DType> ParseDType(std::string_view name);

template <typename T>
consteval DType DTypeOf() {
  if constexpr (std::is_same_v<T, float>) {
    return DType::kFloat32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::kFloat64;
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return DType::kInt64;
  } else {
    static_assert(std::is_same_v<T, uint8_t>);
    return DType::kUint8;
  }
}

using Shape = std::vector<int64_t>;

int64_t ElementCount(std::span<const int64_t> shape);

// Refuses a shape from outside that is negative, too deep, or too large to count.
absl::Status CheckShape(const Shape& shape);

struct ColumnType {
  DType dtype = DType::kFloat32;
  Shape shape;

  size_t bytes() const { return SizeOf(dtype) * ElementCount(shape); }
  // This type with `leading` dimensions in front.
  ColumnType Batched(Shape leading) const;
  std::string ToString() const;  // "float32[8, 4]"
  bool operator==(const ColumnType&) const = default;
};

// A row-major array that owns its bytes.
class Column {
 public:
  Column() : Column({DType::kFloat32, {0}}) {}
  explicit Column(ColumnType type) : type_(std::move(type)), bytes_(Roomy(type_.bytes())) {
    bytes_.resize(type_.bytes());
  }  // Zeros.
  Column(const Column& other) : type_(other.type_), bytes_(Roomy(other.bytes_.size())) {
    bytes_ = other.bytes_;
  }
  Column(Column&&) = default;
  Column& operator=(const Column& other);
  Column& operator=(Column&&) = default;

  // Copies `bytes`, which need not be aligned. Fails if they do not fill `type` exactly.
  static absl::StatusOr<Column> FromBytes(ColumnType type, std::string_view bytes);

  // These two move the bytes, to and from a message.
  static absl::StatusOr<Column> Adopt(ColumnType type, std::string bytes);
  std::string Release() && { return std::move(bytes_); }

  // A one-dimensional copy of `values`.
  template <std::ranges::sized_range Range>
  static Column Of(const Range& values) {
    using T = std::ranges::range_value_t<Range>;
    Column column({DTypeOf<T>(), {std::ranges::ssize(values)}});
    std::ranges::copy(values, column.As<T>().begin());
    return column;
  }

  static Column OfText(std::string_view text) {
    return *FromBytes({DType::kUint8, {std::ssize(text)}}, text);
  }

  const ColumnType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  std::byte* data() { return reinterpret_cast<std::byte*>(bytes_.data()); }
  std::string_view bytes() const { return bytes_; }

  template <typename T>
  std::span<T> As() {
    CHECK(dtype() == DTypeOf<T>());
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }
  template <typename T>
  std::span<const T> As() const {
    return const_cast<Column*>(this)->As<T>();
  }

  // Overwrites index `row` of the first dimension.
  void SetRow(int64_t row, std::string_view bytes);

  // A copy of indices `begin` up to `end` of the first dimension.
  Column Rows(int64_t begin, int64_t end) const;

  bool operator==(const Column&) const = default;

 private:
  static constexpr size_t kLeastCapacity = 32;  // More than any std::string holds inline.

  // An empty string whose bytes are on the heap, and so are aligned and stay put when it moves.
  static std::string Roomy(size_t size) {
    std::string bytes;
    bytes.reserve(std::max(size, kLeastCapacity));
    return bytes;
  }

  ColumnType type_;
  std::string bytes_;
};

using Columns = std::map<std::string, Column, std::less<>>;
using Schema = std::map<std::string, ColumnType, std::less<>>;

Columns Allocate(const Schema& schema);
Schema SchemaOf(const Columns& columns);
Schema Batched(Schema schema, const Shape& leading);
size_t ByteCount(const Schema& schema);
size_t ByteCount(const Columns& columns);

// Succeeds if `columns` holds every column of `schema`, with its type. It may hold others too.
absl::Status CheckColumns(const Columns& columns, const Schema& schema);

// False if a floating-point column holds a NaN or an infinity.
bool IsFinite(const Column& column);

// Saved state nests by name: Nest adds `part` to `whole` under "`prefix`/", Part takes it out.
void Nest(std::string_view prefix, Columns part, Columns& whole);
Columns Part(std::string_view prefix, const Columns& whole);

}  // namespace greenroom
