#include "common/core/text.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "utf8_validity.h"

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

}  // namespace

std::string Nearest(std::string_view typed, const std::vector<std::string>& known) {
  std::string nearest;
  size_t least = std::max<size_t>(2, typed.size() / 3) + 1;
  for (const std::string& name : known) {
    if (typed.size() >= name.size() + least) continue;
    // Any two short words are near, though they share no letter.
    const size_t distance = EditDistance(typed, name);
    if (distance < least && distance < std::max(typed.size(), name.size())) {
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

bool IsUtf8(std::string_view text) { return utf8_range::IsStructurallyValid(text); }

std::string Excerpt(std::string_view text, size_t max_bytes) {
  std::string shown;
  while (!text.empty() && shown.size() < max_bytes) {
    size_t size = 1;  // Of the first character.
    while (size <= 4 && !IsUtf8(text.substr(0, size))) ++size;
    if (size > 4 || absl::ascii_iscntrl(text.front())) {
      absl::StrAppendFormat(&shown, "\\x%02X", static_cast<uint8_t>(text.front()));
      size = 1;
    } else {
      shown += text.substr(0, size);
    }
    text.remove_prefix(size);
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
