#pragma once

#include "cli/program/arguments.h"
#include "common/os/run_folder.h"
#include "common/rpc/membership.h"

namespace greenroom {

// Those of --credentials, or else those that `learner` names, if that is a run folder.
inline absl::StatusOr<SharedCredentials> CredentialsOf(const Arguments& arguments,
                                                       Credentials::Holder holder,
                                                       const std::string& learner = "") {
  std::string folder = arguments.credentials;
  if (const RunFolder run(learner); folder.empty() && !learner.empty() && run.ReadAddress()) {
    folder = run.ReadLine(run.credentials_path()).value_or("");
  }
  return Credentials::Load(folder, holder);
}

inline ListenFlags ListenFlagsOf(const Arguments& arguments, SharedCredentials credentials) {
  return {arguments.listen, arguments.metrics, arguments.insecure, std::move(credentials),
          arguments.advertise};
}

inline MemberFlags MemberFlagsOf(const Arguments& arguments, SharedCredentials credentials) {
  return {arguments.learner, arguments.patience_seconds, arguments.stay, std::move(credentials),
          arguments.insecure};
}

}  // namespace greenroom
