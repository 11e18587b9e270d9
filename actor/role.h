#pragma once

#include <stop_token>
#include <string>

#include "common/rpc/membership.h"

namespace greenroom {

// `greenroom actor`: works for the learner until the run ends or `stop`. `python`, unless it is
// empty, replaces the config's interpreter on this host.
absl::Status RunActor(const MemberFlags& member, const ListenFlags& listen,
                      const std::string& python, const std::stop_token& stop);

}  // namespace greenroom
