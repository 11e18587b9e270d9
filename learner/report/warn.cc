#include "learner/report/warn.h"

#include "absl/log/log.h"

namespace greenroom {

void Inform(std::string_view message) { LOG(INFO) << message; }
void Warn(std::string_view message) { LOG(WARNING) << message; }

}  // namespace greenroom
