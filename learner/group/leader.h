#pragma once

#include "learner/group/group_service.h"
#include "learner/group/placement.h"
#include "learner/report/report.h"

namespace greenroom {

// Rank 0's trainer, which stands for all of config.learners: it sees that each follower has its
// share of a batch, and returns the results of the whole. It first waits for them in `service`, and
// says so on `board`. Once one is lost, whatever needs them fails with kCancelled; Save still
// works.
absl::StatusOr<std::unique_ptr<Trainer>> LeadGroup(const Config& config, const Plan& plan,
                                                   const Workplace& workplace,
                                                   GroupService& service, ReportBoard& board);

}  // namespace greenroom
