#pragma once

#include <memory>

#include "common/rpc/membership.h"
#include "policy/acting/remote_policy.h"

namespace greenroom {

// Takes a slot in the central inference of the learner that sent `plan`, for `batch` environments.
// `learner` must outlive the link, which ends when it does.
absl::StatusOr<std::unique_ptr<InferenceLink>> OpenInference(Connection& learner,
                                                             const ChunkPlan& plan, int64_t batch);

}  // namespace greenroom
