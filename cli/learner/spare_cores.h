#pragma once

#include <cstdint>
#include <string>

#include "learner/config.h"

namespace greenroom {

// The cores that actors leave to a learner that listens on `listen`, and at least 1. If only this
// machine can reach it, all the run's actors count. Otherwise only those that are running here do.
int64_t SpareCores(const Config& config, const std::string& listen, FileSystem& files = Disk());

// Whether the learner may have the actors' cores too: they wait for each strictly on-policy batch,
// and learning from an image takes many times as long as acting on it.
bool ActorsMostlyWait(const Plan& plan);

}  // namespace greenroom
