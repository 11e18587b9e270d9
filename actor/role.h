#pragma once

#include <stop_token>
#include <string>

#include "actor/counters.h"
#include "common/rpc/membership.h"

namespace greenroom {

struct ActorFlags {
  std::string python;        // Unless it is empty, replaces the config's interpreter on this host.
  bool evaluates = false;    // Play the run's evaluations, and make no chunks.
  bool has_workdir = false;  // Modules are there, and not in the config's python_path.
};

// `greenroom actor`: works for the learner until the run ends or `stop`. On `stop` it first
// sends the steps that it holds.
absl::Status RunActor(const MemberFlags& member, const ListenFlags& listen, const ActorFlags& flags,
                      const std::stop_token& stop);

// The same, with no servers of its own.
absl::Status WorkAsActor(const MemberFlags& member, const v1::ProcessInfo& process,
                         const ActorFlags& flags, ActorCounters& counters,
                         const std::stop_token& stop);

}  // namespace greenroom
