#include "common/yaml/config_text.h"

#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "yaml-cpp/exceptions.h"

#include "common/core/text.h"

namespace greenroom {
namespace {

struct Lookalike {
  std::string_view character;
  std::string_view advice;
};

constexpr std::array<Lookalike, 11> kInvisible = {{
    {"\u00A0", "a no-break space (U+00A0); use a plain one"},
    {"\u202F", "a no-break space (U+202F); use a plain one"},
    {"\u2002", "a wide space (U+2002); use a plain one"},
    {"\u2003", "a wide space (U+2003); use a plain one"},
    {"\u3000", "a wide space (U+3000); use a plain one"},
    {"\u2009", "a thin space (U+2009); use a plain one"},
    {"\u00AD", "a soft hyphen (U+00AD); remove it"},
    {"\u200B", "a zero-width space (U+200B); remove it"},
    {"\u200E", "a direction mark (U+200E); remove it"},
    {"\u2060", "a word joiner (U+2060); remove it"},
    {"\uFEFF", "a byte-order mark (U+FEFF); remove it"},
}};
constexpr std::array<std::string_view, 6> kCurlyQuotes = {"“", "”", "„", "‘", "’", "«"};
constexpr std::array<std::string_view, 4> kDashes = {"\u2010", "\u2013", "\u2014", "\u2212"};

std::optional<std::string_view> InvisibleIn(std::string_view text) {
  for (const auto& [character, advice] : kInvisible) {
    if (absl::StrContains(text, character)) return advice;
  }
  return std::nullopt;
}

std::optional<std::string> ExplainLine(std::string_view line) {
  if (const auto advice = InvisibleIn(line)) return absl::StrCat("it holds ", *advice);
  const std::string_view content = absl::StripLeadingAsciiWhitespace(line);
  if (absl::StrContains(line.substr(0, line.size() - content.size()), '\t')) {
    return "indent with spaces, not tabs";
  }
  // As it is in Latin-1, and in what is left of UTF-16.
  if (content.starts_with('\xA0') || absl::StrContains(content, ":\xA0")) {
    return absl::StrCat("it holds ", kInvisible.front().advice);
  }
  if (content.starts_with("```")) return "remove the ``` lines";
  if (content.starts_with('#')) return std::nullopt;
  if (absl::StrContains(content, "：")) return "it holds a full-width colon; use a plain one";
  if (std::ranges::any_of(kCurlyQuotes, [&](auto mark) { return absl::StrContains(line, mark); })) {
    return "it holds a curly quote; use straight ones";
  }
  const size_t end = content.find_first_of(":=");
  if (end == std::string_view::npos) return std::nullopt;
  if (content[end] == '=') return "write 'key: value', not 'key = value'";
  if (end + 1 < content.size() && !absl::ascii_isspace(content[end + 1])) {
    return "put a space after the colon";
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::string> PrepareYaml(std::string_view bytes, std::string_view source) {
  const std::string_view name = source.empty() ? "the text" : source;
  // The parser decodes UTF-16 and UTF-32, where a byte is no character, and cannot be replaced.
  if (bytes.find('\0') < 4) {
    if (absl::StrContains(bytes, '\n') || !absl::StrContains(bytes, '\r'))
      return std::string(bytes);
    return Invalid(name, " ends its lines with CR; use LF or CRLF");
  }
  // The parser takes a NUL for an escape, and Ctrl-D for the end.
  if (const size_t at = bytes.find_first_of(std::string_view("\0\4", 2));
      at != std::string_view::npos) {
    return Invalid(name, " has the byte ", Excerpt(bytes.substr(at, 1)), " on line ",
                   std::ranges::count(bytes.substr(0, at), '\n') + 1,
                   ", so it is not text, or it mixes encodings; save it as UTF-8");
  }
  // YAML counts a lone CR as a line end. The parser does not, and would let a comment run on.
  return absl::StrReplaceAll(bytes, {{"\r\n", "\n"}, {"\r", "\n"}});
}

absl::Status CheckEncoding(std::string_view text) {
  if (IsUtf8(text)) return absl::OkStatus();
  return Invalid("'", Excerpt(text), "' is not UTF-8; save or type it as UTF-8");
}

absl::Status CheckUnquoted(std::string_view text) {
  if (const auto advice = InvisibleIn(text)) {
    return Invalid("'", Excerpt(text), "' holds ", *advice, ", or put the text in quotes");
  }
  if (std::ranges::any_of(kCurlyQuotes, [&](auto mark) { return text.starts_with(mark); })) {
    return Invalid(Excerpt(text), " starts with a curly quote; use straight ones");
  }
  for (const std::string_view dash : kDashes) {
    if (std::string_view rest = text;
        absl::ConsumePrefix(&rest, dash) && rest.find_first_of("0123456789. ") == 0) {
      return Invalid("'", Excerpt(text), "' starts with a typographic dash; use a plain '-'");
    }
  }
  return absl::OkStatus();
}

std::string ExplainSyntaxError(std::string_view yaml, int line, std::string_view complaint) {
  namespace errors = YAML::ErrorMsg;
  if (complaint.starts_with(errors::INVALID_ESCAPE) || complaint == errors::INVALID_HEX) {
    return " (put text that holds a backslash in single quotes)";
  }
  std::string text(absl::StripPrefix(yaml, "\uFEFF"));
  std::erase(text, '\0');  // That leaves enough of UTF-16 to find the lines by.
  // The parser may only stumble on the next line that has content.
  std::string_view before;
  std::string_view at;
  int number = 0;
  for (const std::string_view next : absl::StrSplit(text, '\n')) {
    if (number++ > line) break;
    const std::string_view content = absl::StripLeadingAsciiWhitespace(next);
    if (!content.empty() && !content.starts_with('#')) before = std::exchange(at, next);
  }
  for (const std::string_view suspect : {at, before}) {
    if (const auto cause = ExplainLine(suspect)) return absl::StrCat(" (", *cause, ")");
  }
  if (complaint == errors::MAP_VALUE || complaint == errors::END_OF_MAP ||
      complaint == errors::END_OF_SEQ || complaint == errors::BLOCK_ENTRY) {
    return " (check the indentation, and that each line has one 'key: value')";
  }
  if (complaint == errors::END_OF_MAP_FLOW || complaint == errors::END_OF_SEQ_FLOW) {
    return " (a bracket is not closed, or a comma is missing)";
  }
  return "";
}

}  // namespace greenroom
