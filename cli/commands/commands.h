// The commands that `greenroom` carries out itself.
#pragma once

#include <stop_token>

#include "cli/program/arguments.h"
#include "common/core/status.h"

namespace greenroom {

absl::Status Train(const Arguments& arguments, const std::stop_token& stop);
absl::Status Sweep(const Arguments& arguments, const std::stop_token& stop);
absl::Status Check(const Arguments& arguments, const std::stop_token& stop);
absl::Status Eval(const Arguments& arguments, const std::stop_token& stop);
absl::Status Export(const Arguments& arguments);
absl::Status ShowStatus(const Arguments& arguments);
absl::Status Stop(const Arguments& arguments, const std::stop_token& stop);
absl::Status Set(const Arguments& arguments);
absl::Status Health(const Arguments& arguments);
absl::Status Scale(const Arguments& arguments, const std::stop_token& stop);
absl::Status Dashboard(const Arguments& arguments, const std::stop_token& stop);

}  // namespace greenroom
