// Precompiled headers hold only other projects' headers, so our changes never rebuild them.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/log/check.h"
#include "absl/log/log.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "nlohmann/json.hpp"

// Nothing calls this. The templates that it uses are instantiated here, and not again in each file.
inline absl::StatusOr<nlohmann::ordered_json> InstantiateJson(const std::string& text) {
  using Json = nlohmann::ordered_json;
  Json json = {{"a", 1}, {"b", int64_t{1}}, {"c", 1.0}, {"d", true}, {"e", std::vector{text}}};
  json["a"] = Json::array({json.value("a", Json::object()), json.at(text), size_t{1}, text});
  for (const auto& [key, value] : json.items()) json[key].push_back(value.dump());
  absl::StatusOr<Json> copy = json;
  if (!copy.ok() || json.contains("a") || json == *copy) return copy;
  return Json{json.get<int64_t>(), json.get<double>(), json.get<bool>(), json.get<std::string>()};
}
