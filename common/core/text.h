// Words and numbers for messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace greenroom {

// The known name that `typed` is most likely a slip for, or "" if none is close.
std::string Nearest(std::string_view typed, const std::vector<std::string>& known);

// "did you mean 'x'?" if a known name is close, else "choose from a, b, c".
std::string Suggest(std::string_view typed, const std::vector<std::string>& known);

bool IsUtf8(std::string_view text);

// Text from outside, fit for a message: cut after `max_bytes`, and with \xNN for control characters
// and for bytes that are not UTF-8.
std::string Excerpt(std::string_view text, size_t max_bytes = 100);

std::string FormatBytes(double bytes);       // "1.5 MB"
std::string FormatCount(int64_t count);      // "1,234,567"
std::string FormatDuration(double seconds);  // "1:02:03"

}  // namespace greenroom
