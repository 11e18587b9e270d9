#include "common/core/text.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace greenroom {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replaced = diagonal + (absl::ascii_tolower(letter) == b[j] ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({replaced, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

// How many bytes the first character takes, or 0 if they are not UTF-8.
size_t CharacterBytes(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<uint8_t>(text[i]); };
  const size_t size = std::countl_one(byte(0));
  if (size == 0) return 1;
  if (size == 1 || size > std::min<size_t>(4, text.size())) return 0;
  uint32_t code = byte(0) & (0x7FU >> size);
  for (size_t i = 1; i < size; ++i) {
    if (std::countl_one(byte(i)) != 1) return 0;
    code = code << 6 | (byte(i) & 0x3FU);
  }
  const uint32_t least = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= least && code <= 0x10FFFF && !surrogate ? size : 0;
}

}  // namespace

std::string Nearest(std::string_view typed, const std::vector<std::string>& known) {
  std::string nearest;
  size_t least = std::max<size_t>(2, typed.size() / 3) + 1;
  for (const std::string& name : known) {
    if (typed.size() >= name.size() + least) continue;
    if (const size_t distance = EditDistance(typed, name); distance < least) {
      least = distance;
      nearest = name;
    }
  }
  return nearest;
}

std::string Suggest(std::string_view typed, const std::vector<std::string>& known) {
  const std::string nearest = Nearest(typed, known);
  if (!nearest.empty()) return absl::StrCat("did you mean '", nearest, "'?");
  return absl::StrCat("choose from ", absl::StrJoin(known, ", "));
}

bool IsUtf8(std::string_view text) {
  for (size_t size = 0; !text.empty(); text.remove_prefix(size)) {
    size = CharacterBytes(text);
    if (size == 0) return false;
  }
  return true;
}

std::string Excerpt(std::string_view text, size_t max_bytes) {
  std::string shown;
  while (!text.empty() && shown.size() < max_bytes) {
    const size_t size = CharacterBytes(text);
    if (size == 0 || absl::ascii_iscntrl(text.front())) {
      absl::StrAppendFormat(&shown, "\\x%02X", static_cast<uint8_t>(text.front()));
    } else {
      shown += text.substr(0, size);
    }
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return text.empty() ? shown : shown + "...";
}

std::string FormatBytes(double bytes) {
  if (bytes < 1000) return absl::StrFormat("%.0f B", bytes);
  for (const char* unit : {"kB", "MB", "GB"}) {
    bytes /= 1000;
    if (bytes < 1000) return absl::StrFormat("%.1f %s", bytes, unit);
  }
  return absl::StrFormat("%.1f TB", bytes / 1000);
}

std::string FormatCount(int64_t count) {
  std::string text = absl::StrCat(count);
  for (int64_t at = std::ssize(text) - 3; at > (count < 0 ? 1 : 0); at -= 3) text.insert(at, ",");
  return text;
}

std::string FormatDuration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return absl::StrFormat("%d:%02d", whole / 60, whole % 60);
  return absl::StrFormat("%d:%02d:%02d", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace greenroom
