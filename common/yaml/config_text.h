// What editors, word processors and web pages do to a config's text, and the words to explain it.
#pragma once

#include <string>
#include <string_view>

#include "common/core/status.h"

namespace greenroom {

// `bytes`, with line ends that the YAML parser knows. The parser itself decodes UTF-16 and UTF-32.
// Refuses bytes that it would misread. `source` names them in errors.
absl::StatusOr<std::string> PrepareYaml(std::string_view bytes, std::string_view source);

// Refuses a decoded key or value that is not UTF-8.
absl::Status CheckEncoding(std::string_view text);

// Refuses a key or value without quotes that would not mean what it seems to: it holds a character
// that cannot be seen, or starts with one that only looks like a quote or a minus.
absl::Status CheckUnquoted(std::string_view text);

// The likely cause, as " (...)" or "", of the parser's `complaint` about `line`, counted from 0.
std::string ExplainSyntaxError(std::string_view yaml, int line, std::string_view complaint);

}  // namespace greenroom
