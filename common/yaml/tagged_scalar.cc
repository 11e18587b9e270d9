#include "common/yaml/tagged_scalar.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

#include "common/yaml/setting.h"

namespace greenroom {
namespace {

// In decimal, of any length.
std::optional<std::string> WholeNumber(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0o")) {
    uint64_t value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] =
        std::from_chars(text.data() + 2, end, value, text[1] == 'x' ? 16 : 8);
    if (error != std::errc() || stop != end) return std::nullopt;
    return absl::StrCat(value);
  }
  const std::string digits = absl::StrReplaceAll(text, {{"_", ""}});
  if (text.starts_with('_') || digits.empty() || !std::ranges::all_of(digits, absl::ascii_isdigit))
    return std::nullopt;
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
}

}  // namespace

std::optional<std::string> Tag(std::string_view plain) {
  const std::string word = absl::AsciiStrToLower(plain);
  if (word == "true" || word == "false") return "!!bool " + word;
  if (word == ".inf" || word == "+.inf") return "!!float .inf";
  if (word == "-.inf" || word == ".nan") return "!!float " + word;
  const bool negative = plain.starts_with('-');
  if (const auto whole = WholeNumber(plain.substr(negative || plain.starts_with('+') ? 1 : 0)))
    return absl::StrCat("!!int ", negative && *whole != "0" ? "-" : "", *whole);
  if (const auto number = Setting{.text = std::string(plain)}.AsNumber())
    return "!!float " + ToInlineYaml(*number);
  return std::nullopt;
}

std::optional<std::string_view> Untag(std::string_view text) {
  for (const std::string_view tag : {"!!int ", "!!float ", "!!bool "}) {
    if (std::string_view plain = text;
        absl::ConsumePrefix(&plain, tag) && Tag(plain).value_or("").starts_with(tag)) {
      return plain;
    }
  }
  return std::nullopt;
}

bool IsWithinAnArgument(std::string_view key) {
  key = absl::StripPrefix(absl::StripPrefix(key, "eval."), "curriculum.");
  return key.starts_with("env_args.") || key.starts_with("reset_options.");
}

}  // namespace greenroom
