// In a run, the environment shows a policy its previous action. An exported policy remembers it.
#pragma once

#include <vector>

#include "policy/file/policy_file.h"

namespace greenroom {

// A leaf of the observation that holds a leaf of the previous action.
struct ActionEcho {
  std::string action;
  Space observation;
};

// Empty unless the policy was trained with `previous_action`.
absl::StatusOr<std::vector<ActionEcho>> ActionEchoes(const PolicyFile& policy);

// The leaves of the observation that a caller has to give: all but `echoes`.
std::vector<Space> RawObservations(const EnvSpec& spec, const std::vector<ActionEcho>& echoes);

// What an echo holds at an episode's start: 0 for a box, and else each element's last value.
Column BlankOf(const Space& space);

}  // namespace greenroom
