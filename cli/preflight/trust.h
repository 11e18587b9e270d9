// A run folder may come from anyone, and its config names code: an interpreter, and a module or a
// plugin with its arguments. So Greenroom remembers, outside any such folder, what code this user's
// own runs name, and runs no other without being told to.
#pragma once

#include "cli/program/arguments.h"
#include "common/os/run_folder.h"
#include "learner/config.h"

namespace greenroom {

// For a config that the user gave. A failure is ignored: it costs only a --trust-code later.
void Trust(const Config& config);

// Succeeds if the code in `folder`'s own config may run: it is trusted, or `arguments` has
// --trust-code or names other code. A plain gym:ID always may, but `used` gets the user's own
// interpreter and python_path unless the folder's are trusted.
absl::Status CheckTrust(const RunFolder& folder, const Arguments& arguments, EnvConfig& used);

// The same, for `config`, which is the folder's with the user's changes, and for its encoder. It is
// then trusted too.
absl::Status TrustStored(const RunFolder& folder, const Arguments& arguments, Config& config);

// Whether the command line has `key`=VALUE.
bool IsOverridden(const Arguments& arguments, std::string_view key);

// The keys of `env_args`, whose values may be secret.
std::string ArgumentNames(const EnvConfig& env);

}  // namespace greenroom
