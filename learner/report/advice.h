// What holds a run back, and what to change.
#pragma once

#include <string>

#include "learner/report/report.h"

namespace greenroom {

struct Diagnosis {
  std::string bottleneck;  // actors, replay, learner or cores
  std::string advice;      // One sentence.
};

// The keys by which this run's learner would do less for each step, as a clause.
std::string WaysToLearnFaster(const Config& config, const Plan& plan);

// `ways` is from WaysToLearnFaster, which is too slow to call for each report.
Diagnosis Diagnose(const Config& config, const Report& report, const std::string& ways);

}  // namespace greenroom
