#include "common/yaml/setting.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "yaml-cpp/emitter.h"

#include "common/core/limits.h"
#include "common/core/text.h"
#include "common/yaml/config_text.h"
#include "common/yaml/reader.h"
#include "common/yaml/tagged_scalar.h"

namespace greenroom {
namespace {

// The text without the underscores that group digits, or "" if it cannot be a decimal number.
std::string Digits(const std::string& text) {
  if (text.starts_with('_') || text.find_first_not_of("0123456789_+-.eE") != std::string::npos)
    return "";
  return absl::StrReplaceAll(text, {{"_", ""}});
}

bool IsNullWord(std::string_view text) {
  return text.empty() || text == "~" || absl::AsciiStrToLower(text) == "null";
}

// The emitter quotes only what would not parse, and not text that would be read as something else.
void EmitText(const std::string& text, bool is_key, YAML::Emitter& out) {
  if (const auto plain = Untag(text)) {
    out << std::string(*plain);
    return;
  }
  // Without quotes, a key such as a:b with no value would be taken for a missing space.
  const std::string_view punctuation = is_key ? "_-./" : "_-./:";
  const auto ordinary = [&](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains(punctuation, c);
  };
  if (IsNullWord(text) || !std::ranges::all_of(text, ordinary) ||
      !(absl::ascii_isalpha(text.front()) || text.front() == '/') || Setting{.text = text}.AsBool())
    out << YAML::DoubleQuoted;
  out << text;
}

void Emit(const Json& json, bool on_one_line, YAML::Emitter& out) {
  if (json.is_object()) {
    out << (on_one_line || json.empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
    for (const auto& [key, value] : json.items()) {
      EmitText(key, /*is_key=*/true, out);
      Emit(value, on_one_line, out);
    }
    out << YAML::EndMap;
  } else if (json.is_array()) {
    out << YAML::Flow << YAML::BeginSeq;
    for (const Json& value : json) Emit(value, /*on_one_line=*/true, out);
    out << YAML::EndSeq;
  } else if (json.is_string()) {
    EmitText(json, /*is_key=*/false, out);
  } else if (std::string text = DumpJson(json); text == "null") {
    out << YAML::LowerNull << YAML::Null;
  } else {
    // YAML 1.1 readers, such as PyYAML, take 1e-05 for text and 1.0e-05 for a number.
    if (json.is_number_float() && !absl::StrContains(text, '.')) text.insert(text.find('e'), ".0");
    out << text;
  }
}

std::string Emitted(const Json& json, bool on_one_line) {
  YAML::Emitter out;
  Emit(json, on_one_line, out);
  return out.c_str();
}

}  // namespace

Setting Setting::At(std::string_view key, Setting value) {
  if (const size_t dot = key.find('.'); dot != std::string_view::npos) {
    return At(key.substr(0, dot), At(key.substr(dot + 1), std::move(value)));
  }
  Setting map{.kind = Kind::kMap, .origin = value.origin, .partial = true};
  value.key = key;
  map.children.push_back(std::move(value));
  return map;
}

const Setting* Setting::Find(std::string_view child) const {
  const auto found = std::ranges::find(children, child, &Setting::key);
  return found == children.end() ? nullptr : &*found;
}

std::string Setting::Describe() const {
  if (scalar()) return absl::StrCat("'", Excerpt(text), "'");
  return kind == Kind::kList ? "a list" : kind == Kind::kMap ? "a map" : "nothing";
}

std::optional<int64_t> Setting::AsInteger() const {
  if (int64_t value = 0; absl::SimpleAtoi(Digits(text), &value)) return value;
  const std::optional<double> number = AsNumber();
  if (!number || *number != std::floor(*number) || std::abs(*number) >= 0x1p63) return std::nullopt;
  return static_cast<int64_t>(*number);
}

std::optional<double> Setting::AsNumber() const {
  if (double value = 0; absl::SimpleAtod(Digits(text), &value) && std::isfinite(value))
    return value;
  return std::nullopt;
}

std::optional<bool> Setting::AsBool() const {
  const std::string word = absl::AsciiStrToLower(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

Json Setting::AsJson() const {
  if (kind == Kind::kPlain) {
    if (int64_t value = 0; absl::SimpleAtoi(Digits(text), &value)) return value;
    if (const auto flag = AsBool()) return *flag;
    if (const auto tagged = Tag(text)) {
      std::string_view digits = *tagged;
      if (!absl::ConsumePrefix(&digits, "!!int ")) {
        const std::optional<double> number = AsNumber();
        return number ? Json(*number) : Json(*tagged);
      }
      int64_t value = 0;
      return absl::SimpleAtoi(digits, &value) ? Json(value) : Json(*tagged);
    }
  }
  if (scalar()) return text;
  if (kind == Kind::kList) {
    Json list = Json::array();
    for (const Setting& child : children) list.push_back(child.AsJson());
    return list;
  }
  if (kind == Kind::kNull) return nullptr;
  // The keys differ, so none needs the search that operator[] would make.
  Json::object_t map;
  map.reserve(children.size());
  for (const Setting& child : children) map.emplace_back(child.key, child.AsJson());
  return map;
}

absl::StatusOr<Setting> ParseYaml(std::string_view text, std::string_view source) {
  GR_ASSIGN_OR_RETURN(Setting setting, ReadYaml(text, source));
  if (setting.kind == Setting::Kind::kNull) setting.kind = Setting::Kind::kMap;
  if (setting.kind != Setting::Kind::kMap) {
    return Invalid(source, " must hold lines like 'key: value', with a space after the colon");
  }
  return setting;
}

absl::StatusOr<Setting> ParseOverride(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    return Invalid("'", Excerpt(text), "' is not of the form key=value");
  }
  const std::string_view key = text.substr(0, equals);
  const std::string_view value = text.substr(equals + 1);
  GR_RETURN_IF_ERROR(CheckKey(key));
  GR_RETURN_IF_ERROR(CheckEncoding(key));
  GR_RETURN_IF_ERROR(CheckUnquoted(key));
  const int depth = static_cast<int>(std::ranges::count(key, '.')) + 1;
  if (depth > kMaxYamlDepth) return Invalid(key, " nests deeper than ", kMaxYamlDepth);
  if (IsNullWord(value)) return Setting::At(key, {});
  if (value.find_first_of("[{\"'") != 0) {
    // An absolute path is whatever the file system calls it.
    if (!value.starts_with('/')) {
      GR_RETURN_IF_ERROR(Within(key, CheckEncoding(value)));
      GR_RETURN_IF_ERROR(Within(key, CheckUnquoted(value)));
    }
    return Setting::At(key, {.kind = Setting::Kind::kPlain, .text = std::string(value)});
  }
  GR_ASSIGN_OR_RETURN(Setting setting, Within(key, ReadYaml(value, "", key)));
  return Setting::At(key, std::move(setting));
}

std::string ToInlineYaml(const Json& json) { return Emitted(json, /*on_one_line=*/true); }

std::string ToYaml(const Json& json) { return Emitted(json, /*on_one_line=*/false) + "\n"; }

}  // namespace greenroom
