#include <iostream>

#include "cli/commands.h"
#include "cli/preflight.h"
#include "common/core/text.h"

namespace greenroom {

// The output is itself a config.
absl::Status Check(const Arguments& arguments, const std::stop_token& stop) {
  GR_ASSIGN_OR_RETURN(const Config config, Config::Load(arguments.target, arguments.overrides));
  GR_ASSIGN_OR_RETURN(const Preflight preflight, RunPreflight(config, stop));
  std::cout << config.ToYaml() << "\n# Spaces: " << preflight.spec.ToString()
            << "\n# Memory for data: " << FormatBytes(preflight.total_memory) << " ("
            << preflight.memory.ToString() << ")\n";
  return absl::OkStatus();
}

}  // namespace greenroom
