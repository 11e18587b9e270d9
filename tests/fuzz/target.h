// A fuzz target gives bytes to one of our readers, and then uses what the reader accepted.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/core/registry.h"
#include "common/os/file_system.h"

namespace greenroom {

using Seeds = std::map<std::string, std::string>;  // By file name.

// The entry of Registry<FuzzTarget>.
struct FuzzTarget {
  // Returns the reader's verdict. A broken promise aborts.
  absl::Status (*run)(std::string_view input);
  // Inputs that `run` accepts, for the fuzzer to start from.
  Seeds (*seeds)();
};

// Every file under `folder` of the source tree, which need not exist.
Seeds FilesUnder(const Path& folder);

}  // namespace greenroom
