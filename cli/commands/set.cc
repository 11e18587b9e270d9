#include <iostream>

#include "cli/commands/commands.h"
#include "cli/program/role_flags.h"
#include "cli/status/learner_client.h"
#include "common/yaml/setting.h"

namespace greenroom {

absl::Status Set(const Arguments& arguments) {
  // The learner answers between two batches.
  constexpr double kTimeoutSeconds = 600;
  if (NamesFolder(arguments.target)) {
    const RunFolder folder(arguments.target);
    GR_RETURN_IF_ERROR(folder.Check());
    if (folder.IsFinished() || !folder.ReadAddress()) {
      return Failed(arguments.target,
                    " is not training; give the same keys to 'greenroom train --resume'");
    }
  }
  GR_ASSIGN_OR_RETURN(const auto credentials,
                      CredentialsOf(arguments, Credentials::Holder::kClient, arguments.target));
  GR_ASSIGN_OR_RETURN(
      const Json changes,
      LearnerClient(arguments.target, credentials).Set(arguments.overrides, kTimeoutSeconds));
  if (arguments.json) {
    std::cout << DumpJson(changes) << "\n";
    return absl::OkStatus();
  }
  for (const auto& [key, value] : changes.items())
    std::cout << key << " is now " << ToInlineYaml(value) << "\n";
  if (changes.empty()) std::cout << "The run has those values already.\n";
  return absl::OkStatus();
}

}  // namespace greenroom
