// The boundary between nlohmann's exceptions and statuses.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "nlohmann/json.hpp"

#include "common/core/status.h"

namespace greenroom {

// Keeps keys in the order written, which is the order that people read them in.
using Json = nlohmann::ordered_json;

// Fails on malformed text and on nesting deeper than 64.
absl::StatusOr<Json> ParseJson(std::string_view text);

// Never throws: bytes that are not UTF-8 are replaced.
std::string DumpJson(const Json& json, int indent = -1);

// Parses `text` and returns `read(json)`, a Status or StatusOr. `read` may use at() and get()
// freely.
template <typename Read>
std::invoke_result_t<Read, const Json&> ReadJson(std::string_view text, Read read) {
  GR_ASSIGN_OR_RETURN(const Json json, ParseJson(text));
  try {
    return read(json);
  } catch (const Json::exception& error) {
    return Damaged(error.what());
  }
}

}  // namespace greenroom
