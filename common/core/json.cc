#include "common/core/json.h"

namespace greenroom {

absl::StatusOr<Json> ParseJson(std::string_view text) {
  constexpr int kMaxDepth = 64;
  bool too_deep = false;
  const auto keep = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    too_deep |= depth > kMaxDepth;
    return !too_deep;
  };
  try {
    Json json = Json::parse(text, keep);
    if (too_deep) return Damaged("JSON nests deeper than ", kMaxDepth);
    return json;
  } catch (const Json::exception& error) {
    return Damaged(error.what());
  }
}

std::string DumpJson(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace greenroom
