// The boundary between yaml-cpp and settings. Others use ParseYaml and ParseOverride.
#pragma once

#include <string_view>

#include "common/yaml/setting.h"

namespace greenroom {

// Reads one YAML document of any kind, which is to stand at the dotted `key` of a config. `source`
// names it in errors and origins, and may be empty. Fails with kInvalidArgument.
absl::StatusOr<Setting> ReadYaml(std::string_view bytes, std::string_view source,
                                 std::string_view key = "");

// Refuses a key that could not be stored and read again.
absl::Status CheckKey(std::string_view key);

}  // namespace greenroom
