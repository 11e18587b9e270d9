// The configs that come with Greenroom, which a command takes by name.
#pragma once

#include "cli/program/arguments.h"
#include "learner/config.h"

namespace greenroom {

// The config of a command line: a file, a shipped config's name such as `cartpole-ppo` if there is
// no such file, or nothing but key=value pairs. Its code is trusted from then on, but a run
// folder's config.yaml must already be: see trust.h.
absl::StatusOr<Config> LoadConfig(const Arguments& arguments);

// Whether the word that stands for a config is the first of its key=value pairs.
bool IsAssignment(const std::string& word);

}  // namespace greenroom
