// The learners other than rank 0. They keep nothing from one group to the next.
#pragma once

#include "common/rpc/membership.h"
#include "learner/group/placement.h"

namespace greenroom {

// Joins the group at `channel`, and takes rank 0's orders until it hangs up or `abandon` is
// requested. On `stop` it asks rank 0 to. Fails with kCancelled, unless there was a fault.
absl::Status FollowGroup(const std::shared_ptr<grpc::Channel>& channel, const Workplace& workplace,
                         const std::stop_token& stop, const std::stop_token& abandon);

// `greenroom learner --follow`: serves one group after another, until the run finishes or `stop`.
absl::Status RunFollower(const MemberFlags& member, const ListenFlags& listen,
                         const Workplace& workplace, const std::stop_token& stop);

}  // namespace greenroom
