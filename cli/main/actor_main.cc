#include <unistd.h>

#include "actor/role.h"
#include "cli/program/program.h"
#include "cli/program/role_flags.h"
#include "common/os/descriptor.h"

namespace greenroom {
namespace {

absl::Status Main(const Arguments& arguments, const std::stop_token& stop) {
  GR_ASSIGN_OR_RETURN(const auto credentials,
                      CredentialsOf(arguments, Credentials::Holder::kMember, arguments.learner));
  MemberFlags member = MemberFlagsOf(arguments, credentials);
  std::string python = arguments.python;
  if (!arguments.workdir.empty()) {
    // Paths on the command line mean what they meant where it was typed.
    if (NamesFolder(member.learner)) {
      member.learner = std::filesystem::absolute(member.learner);
    } else {
      GR_ASSIGN_OR_RETURN(const Address address, Address::Parse(member.learner));
      member.learner = address.ToString();
    }
    if (Path(python).has_parent_path()) python = std::filesystem::absolute(python);
    if (chdir(arguments.workdir.c_str()) != 0)
      return SystemError("cannot enter " + arguments.workdir);
  }
  return RunActor(member, ListenFlagsOf(arguments, credentials),
                  {python, arguments.evaluate, !arguments.workdir.empty()}, stop);
}

}  // namespace
}  // namespace greenroom

int main(int argc, char** argv) {
  return greenroom::RunProgram("actor", argc, argv, greenroom::Main);
}
