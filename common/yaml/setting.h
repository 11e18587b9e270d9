// Config text as a tree. Scalars stay text until an option, which knows its type, reads them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/data/json.h"

namespace greenroom {

struct Setting {
  enum class Kind : uint8_t { kNull, kPlain, kQuoted, kList, kMap };

  // The map {`key`: `value`}, where a dotted key makes a map for each of its parts.
  static Setting At(std::string_view key, Setting value);

  bool scalar() const { return kind == Kind::kPlain || kind == Kind::kQuoted; }
  const Setting* Find(std::string_view child) const;  // Null if there is none.
  std::string Describe() const;                       // "'abc'", "a list"

  // Numbers may be written 1e6 or 1_000_000. Only finite ones count.
  std::optional<int64_t> AsInteger() const;
  std::optional<double> AsNumber() const;
  std::optional<bool> AsBool() const;
  Json AsJson() const;

  Kind kind = Kind::kNull;
  std::string key;  // In the parent map.
  std::string text;
  std::vector<Setting> children;
  std::string origin;    // "file.yaml:3", or empty.
  bool partial = false;  // A map made from a dotted key: it amends a value and does not replace it.
};

inline constexpr size_t kMaxConfigBytes = 1 << 20;

// Reads one YAML document that holds a map. `source` names it in errors.
absl::StatusOr<Setting> ParseYaml(std::string_view text, std::string_view source);

// Reads "key.sub=value". The value is YAML if it starts with a bracket or a quote, else plain text.
absl::StatusOr<Setting> ParseOverride(std::string_view text);

// YAML that ParseYaml reads back to the same values. `json` is an object.
std::string ToYaml(const Json& json);

// One value in the same notation, on one line.
std::string ToInlineYaml(const Json& json);

}  // namespace greenroom
