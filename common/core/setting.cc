#include "common/core/setting.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "yaml-cpp/yaml.h"

namespace greenroom {
namespace {

constexpr int kMaxDepth = 32;
constexpr int kMaxValues = 100'000;  // Aliases let a few lines stand for billions.

std::string Origin(std::string_view source, const YAML::Mark& mark) {
  return source.empty() ? "" : absl::StrCat(source, ":", mark.line + 1);
}

absl::StatusOr<Setting> Convert(const YAML::Node& node, std::string_view source, int depth,
                                int& values) {
  if (depth > kMaxDepth) return Invalid(source, " nests deeper than ", kMaxDepth);
  if (++values > kMaxValues) return Invalid(source, " holds over ", kMaxValues, " values");
  Setting setting{.origin = Origin(source, node.Mark())};
  if (node.IsScalar()) {
    setting.kind = node.Tag() == "?" ? Setting::Kind::kPlain : Setting::Kind::kQuoted;
    setting.text = node.Scalar();
  } else if (node.IsSequence()) {
    setting.kind = Setting::Kind::kList;
    for (const YAML::Node& item : node) {
      GR_ASSIGN_OR_RETURN(setting.children.emplace_back(),
                          Convert(item, source, depth + 1, values));
    }
  } else if (node.IsMap()) {
    setting.kind = Setting::Kind::kMap;
    std::set<std::string> keys;
    for (const auto& entry : node) {
      GR_ASSIGN_OR_RETURN(Setting child, Convert(entry.second, source, depth + 1, values));
      child.key = entry.first.Scalar();
      child.origin = Origin(source, entry.first.Mark());
      if (!keys.insert(child.key).second) {
        return Invalid(child.origin, source.empty() ? "" : ": ", "'", child.key, "' is set twice");
      }
      setting.children.push_back(std::move(child));
    }
  }
  return setting;
}

// Names the invisible causes of a syntax error.
std::string_view Hint(std::string_view text) {
  if (absl::StrContains(text, "\n\t")) return " (indent with spaces, not tabs)";
  if (absl::StrContains(text, "\u00A0")) return " (it holds a no-break space; use a plain one)";
  if (absl::StrContains(text, '\r') && !absl::StrContains(text, '\n'))
    return " (end lines with LF or CRLF, not CR)";
  return text.starts_with("```") ? " (remove the ``` lines)" : "";
}

absl::StatusOr<Setting> Load(std::string_view text, std::string_view source) {
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(std::string(text));
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() > 1) return Invalid(source, " holds more than one YAML document");
    int values = 0;
    return documents.empty() ? Setting{} : Convert(documents.front(), source, 0, values);
  } catch (const YAML::Exception& error) {
    return Invalid(Origin(source, error.mark), source.empty() ? "" : ": ",
                   "not valid YAML: ", error.msg, Hint(text));
  }
}

// The text without the underscores that group digits, or "" if it cannot be a decimal number.
std::string Digits(const std::string& text) {
  if (text.starts_with('_') || text.find_first_not_of("0123456789_+-.eE") != std::string::npos)
    return "";
  return absl::StrReplaceAll(text, {{"_", ""}});
}

bool IsNullWord(std::string_view text) {
  return text.empty() || text == "~" || absl::AsciiStrToLower(text) == "null";
}

bool NeedsQuotes(const std::string& text) {
  const auto ordinary = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-./:").find(c) != std::string_view::npos;
  };
  return IsNullWord(text) || !std::ranges::all_of(text, ordinary) || text.ends_with(':') ||
         !(absl::ascii_isalpha(text.front()) || text.front() == '/') ||
         Setting{.kind = Setting::Kind::kPlain, .text = text}.AsBool();
}

void AppendBlock(const Json& json, int indent, std::string& out) {
  for (const auto& [key, value] : json.items()) {
    absl::StrAppend(&out, std::string(indent, ' '), ToInlineYaml(key), ":");
    if (value.is_object() && !value.empty()) {
      out += '\n';
      AppendBlock(value, indent + 2, out);
    } else {
      absl::StrAppend(&out, " ", ToInlineYaml(value), "\n");
    }
  }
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
  if (scalar()) return absl::StrCat("'", text, "'");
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
    if (const auto number = AsNumber()) return *number;
    if (const auto flag = AsBool()) return *flag;
  }
  if (scalar()) return text;
  Json json = kind == Kind::kList ? Json::array() : kind == Kind::kMap ? Json::object() : Json();
  for (const Setting& child : children) {
    if (kind == Kind::kList) {
      json.push_back(child.AsJson());
    } else {
      json[child.key] = child.AsJson();
    }
  }
  return json;
}

absl::StatusOr<Setting> ParseYaml(std::string_view text, std::string_view source) {
  GR_ASSIGN_OR_RETURN(Setting setting, Load(text, source));
  if (setting.kind == Setting::Kind::kNull) setting.kind = Setting::Kind::kMap;
  if (setting.kind != Setting::Kind::kMap) {
    return Invalid(source, " must hold lines like 'key: value', with a space after the colon");
  }
  return setting;
}

absl::StatusOr<Setting> ParseOverride(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    return Invalid("'", text, "' is not of the form key=value");
  }
  const std::string_view key = text.substr(0, equals);
  const std::string_view value = text.substr(equals + 1);
  if (std::ranges::count(key, '.') > kMaxDepth)
    return Invalid(key, " nests deeper than ", kMaxDepth);
  if (IsNullWord(value)) return Setting::At(key, {});
  if (value.find_first_of("[{\"'") != 0) {
    return Setting::At(key, {.kind = Setting::Kind::kPlain, .text = std::string(value)});
  }
  GR_ASSIGN_OR_RETURN(Setting setting, Within(key, Load(value, "")));
  return Setting::At(key, std::move(setting));
}

std::string ToInlineYaml(const Json& json) {
  if (json.is_string() && !NeedsQuotes(json.get<std::string>())) return json.get<std::string>();
  if (!json.is_structured()) {
    std::string text = DumpJson(json);
    // YAML 1.1 readers, such as PyYAML, take 1e-05 for text and 1.0e-05 for a number.
    if (json.is_number_float() && text.find('.') == std::string::npos)
      text.insert(text.find('e'), ".0");
    return text;
  }
  std::vector<std::string> parts;
  for (const auto& [key, value] : json.items()) {
    parts.push_back((json.is_object() ? ToInlineYaml(key) + ": " : "") + ToInlineYaml(value));
  }
  const std::string joined = absl::StrJoin(parts, ", ");
  return json.is_object() ? "{" + joined + "}" : "[" + joined + "]";
}

std::string ToYaml(const Json& json) {
  std::string out;
  AppendBlock(json, 0, out);
  return out;
}

}  // namespace greenroom
