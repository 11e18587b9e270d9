#include "cli/program.h"
#include "cli/role_flags.h"
#include "replay/role.h"

namespace greenroom {
namespace {

absl::Status Main(const Arguments& arguments, const std::stop_token& stop) {
  if (!arguments.target.empty()) {
    return RunReplayAlone(arguments.target, ListenFlagsOf(arguments), stop);
  }
  if (arguments.learner.empty()) return Invalid("replay needs --learner, or a config of tables");
  return RunReplay(MemberFlagsOf(arguments), ListenFlagsOf(arguments), stop);
}

}  // namespace
}  // namespace greenroom

int main(int argc, char** argv) {
  return greenroom::RunProgram("replay", argc, argv, greenroom::Main);
}
