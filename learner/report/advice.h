// What holds a run back, and what to change.
#pragma once

#include <string>

#include "learner/report/report.h"

namespace greenroom {

struct Diagnosis {
  std::string bottleneck;  // actors, replay or learner
  std::string advice;      // One sentence.
};

Diagnosis Diagnose(const Config& config, const Report& report);

}  // namespace greenroom
