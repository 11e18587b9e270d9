#pragma once

#include "absl/strings/match.h"

#include "policy/file/policy_file.h"

namespace greenroom {

// In an export's metadata: whoever runs it applies its wrappers' statistics.
inline constexpr const char* kNormalized = "normalized";

// Outside Python, nothing can run the wrappers behind which a policy was trained. Those of rewards
// do not matter there.
inline absl::Status CheckNeedsNoWrappers(const PolicyFile& policy) {
  const Json statistics = ParseJson(policy.wrapper_statistics).value_or(Json::object());
  for (const auto& [name, moments] : statistics.items()) {
    if (absl::StrContains(name, "ret") || absl::StrContains(name, "rew")) continue;
    return Invalid("this policy takes observations that a wrapper has normalised (", name,
                   "); if your program will apply its wrapper_statistics, export it with "
                   "--normalized");
  }
  return absl::OkStatus();
}

}  // namespace greenroom
