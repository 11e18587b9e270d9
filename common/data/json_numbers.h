// Numbers from JSON that may have come from anywhere. Json's own get() casts without a check.
#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>
#include <vector>

#include "common/data/json.h"

namespace greenroom {

// `what` names the value in the error.
inline absl::StatusOr<int64_t> ToInteger(const Json& json, std::string_view what) {
  if (!json.is_number_integer() || (json.is_number_unsigned() && json.get<int64_t>() < 0)) {
    return Damaged("'", what, "' must be a whole number that fits in 64 bits");
  }
  return json.get<int64_t>();
}

inline absl::StatusOr<float> ToFloat(const Json& json, std::string_view what) {
  if (!json.is_number() || !std::isfinite(json.get<float>())) {
    return Damaged("'", what, "' must be a number that fits in a float32");
  }
  return json.get<float>();
}

// These throw, as at() does, if there is no `key`.
inline absl::StatusOr<int64_t> IntegerAt(const Json& object, std::string_view key) {
  return ToInteger(object.at(key), key);
}

inline absl::StatusOr<float> FloatAt(const Json& object, std::string_view key) {
  return ToFloat(object.at(key), key);
}

inline absl::StatusOr<std::vector<int64_t>> IntegersAt(const Json& object, std::string_view key) {
  if (!object.at(key).is_array()) return Damaged("'", key, "' must be a list");
  std::vector<int64_t> integers;
  for (const Json& item : object.at(key)) {
    GR_ASSIGN_OR_RETURN(integers.emplace_back(), ToInteger(item, key));
  }
  return integers;
}

}  // namespace greenroom
