#pragma once

#include <stop_token>

#include "common/os/file_system.h"
#include "common/rpc/membership.h"

namespace greenroom {

// `greenroom replay --learner`: serves the tables that the learner asks for, until the run ends or
// `stop`. With a `folder`, both of these restore their tables from it, and keep snapshots there.
absl::Status RunReplay(const MemberFlags& member, const ListenFlags& listen,
                       const std::stop_token& stop, const Path& folder = {});

// `greenroom replay CONFIG`: serves that file's tables until `stop`. It prints where it listens.
absl::Status RunReplayAlone(const Path& config, const ListenFlags& listen,
                            const std::stop_token& stop, const Path& folder = {});

}  // namespace greenroom
