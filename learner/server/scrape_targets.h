#pragma once

#include <string>

#include "greenroom/v1/learner.pb.h"

namespace greenroom {

// The run's processes, as Prometheus's HTTP service discovery reads them.
std::string ScrapeTargets(const v1::RunStatus& status, const std::string& run_name);

}  // namespace greenroom
