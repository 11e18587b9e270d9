#pragma once

#include <string>

#include "common/core/status.h"

namespace greenroom {

// Reads all of a file, or of a pipe such as a shell's <(command). Fails with kOutOfRange past
// `max_bytes`, and for a regular file does so before reading it. It does not wait for good on a
// pipe that nothing writes to, nor fill memory from a device.
absl::StatusOr<std::string> ReadBounded(const std::string& path, size_t max_bytes);

}  // namespace greenroom
