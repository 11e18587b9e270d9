#pragma once

#include "cli/arguments.h"
#include "common/rpc/membership.h"

namespace greenroom {

inline ListenFlags ListenFlagsOf(const Arguments& arguments) {
  return {arguments.listen, arguments.metrics, arguments.insecure};
}

inline MemberFlags MemberFlagsOf(const Arguments& arguments) {
  return {arguments.learner, arguments.patience_seconds, arguments.stay};
}

}  // namespace greenroom
