// Where the code that a config names is, and what a run keeps so as to find it from any folder.
#pragma once

#include <string>
#include <vector>

#include "common/os/run_folder.h"
#include "learner/config.h"

namespace greenroom {

// The file or package that KIND:MODULE:NAME would load from `python_path`, PYTHONPATH or the
// working folder. Empty if it is among the interpreter's own packages, or is a pickle, whose name
// has its hash.
std::string SourceOfModule(const std::string& code, const std::vector<std::string>& python_path);

// The same for an `env` of any kind.
std::string SourceOf(const EnvConfig& env);

// Gives a config that names code of the user's own the python_path by which it is now found.
void RememberPythonPath(Config& config);

// Makes the folder of its demonstrations absolute, so that a resume from elsewhere finds it.
void RememberDemonstrations(Config& config);

// Copies the pickles and the episodes that `config` names into the run's folder.
absl::Status StorePickles(const Config& config, const RunFolder& folder);

}  // namespace greenroom
