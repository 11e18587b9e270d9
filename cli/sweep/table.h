#pragma once

#include <string>
#include <vector>

#include "cli/sweep/grid.h"
#include "common/os/file_system.h"

namespace greenroom {

// A row for each group of the `trials`, whose runs are in `folder`. Only those that have reached a
// limit count.
std::string SweepTable(const std::vector<Trial>& trials, const Path& folder);

// Whether the run in `folder` has ended, and not by an error.
bool IsComplete(const Path& folder);

}  // namespace greenroom
