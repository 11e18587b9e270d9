#pragma once

#include "learner/group/lobby.h"
#include "learner/group/placement.h"
#include "learner/report.h"

namespace greenroom {

// Rank 0's trainer, which stands for all of config.learners: it hands each follower its share of a
// batch, and returns the results of the whole. It first waits for them in `lobby`, and says so on
// `board`. Once one is lost, whatever needs them fails with kCancelled; Save still works.
absl::StatusOr<std::unique_ptr<Trainer>> LeadGroup(const Config& config, const Plan& plan,
                                                   const Workplace& workplace, Lobby& lobby,
                                                   ReportBoard& board);

}  // namespace greenroom
