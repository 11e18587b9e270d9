#include "cli/program/program.h"
#include "cli/program/role_flags.h"
#include "replay/server/role.h"

namespace greenroom {
namespace {

absl::Status Main(const Arguments& arguments, const std::stop_token& stop) {
  GR_ASSIGN_OR_RETURN(const auto credentials,
                      CredentialsOf(arguments, Credentials::Holder::kMember, arguments.learner));
  if (!arguments.target.empty()) {
    return RunReplayAlone(arguments.target, ListenFlagsOf(arguments, credentials), stop,
                          arguments.dir);
  }
  if (arguments.learner.empty()) return Invalid("replay needs --learner, or a config of tables");
  return RunReplay(MemberFlagsOf(arguments, credentials), ListenFlagsOf(arguments, credentials),
                   stop, arguments.dir);
}

}  // namespace
}  // namespace greenroom

int main(int argc, char** argv) {
  return greenroom::RunProgram("replay", argc, argv, greenroom::Main);
}
