#pragma once

#include <stop_token>

#include "common/rpc/membership.h"

namespace greenroom {

// `greenroom replay`: serves the tables that the learner asks for, until the run ends or `stop`.
absl::Status RunReplay(const MemberFlags& member, const ListenFlags& listen,
                       const std::stop_token& stop);

}  // namespace greenroom
