#pragma once

#include <stop_token>

#include "learner/config.h"

namespace greenroom {

// The algorithm's plan for `spec`, and in a game, one for each policy. A resumed run keeps the
// choices of its `stored` policy. Any module that is still to be captured is, and with one policy,
// `config` keeps it. Fails with kInvalidArgument on what cannot work.
absl::StatusOr<Plan> PlanRun(Config& config, const EnvSpec& spec, const PolicyFile* stored,
                             const std::stop_token& stop);

// A file of the plan's policies, with no weights yet.
PolicyFile OutlineOf(const Plan& plan);

}  // namespace greenroom
