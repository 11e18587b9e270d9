#include <iostream>

#include "cli/commands.h"
#include "cli/preflight.h"
#include "common/core/text.h"

namespace greenroom {

// The output is itself a config.
absl::Status Check(const Arguments& arguments, const std::stop_token& stop) {
  GR_ASSIGN_OR_RETURN(const Config config, Config::Load(arguments.target, arguments.overrides));
  std::string findings;
  if (!arguments.config_only) {
    const Placement placement =
        config.deploy.target == "local" ? Placement::kHere : Placement::kElsewhere;
    if (placement == Placement::kHere) GR_RETURN_IF_ERROR(CheckWarmStart(config));
    GR_ASSIGN_OR_RETURN(const Preflight preflight, RunPreflight(config, stop, placement));
    findings = absl::StrCat("\n# Spaces: ", preflight.spec.ToString(),
                            "\n# Memory for data: ", FormatBytes(preflight.total_memory), " (",
                            preflight.memory.ToString(), ")\n");
  }
  std::cout << (arguments.json ? DumpJson(config.ToJson()) + "\n" : config.ToYaml() + findings);
  return absl::OkStatus();
}

}  // namespace greenroom
