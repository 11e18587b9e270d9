#include <unistd.h>

#include <iostream>

#include "cli/commands/commands.h"
#include "cli/program/notices.h"
#include "cli/program/program.h"
#include "cli/supervisor/log_writer.h"
#include "common/os/descriptor.h"
#include "common/rpc/credentials.h"
#include "learner/config.h"

namespace greenroom {
namespace {

// `words` is the command line from the role's name on.
absl::Status BecomeRole(char** words) {
  std::string program = RoleProgram(words[0]);
  words[0] = program.data();
  PassOnNoticeSocket();
  execv(words[0], words);
  return SystemError("cannot start " + program);
}

absl::Status Dispatch(char** argv, const Arguments& arguments, const std::stop_token& stop) {
  const std::string& command = arguments.command;
  if (command == "train") return Train(arguments, stop);
  if (command == "sweep") return Sweep(arguments, stop);
  if (command == "check") return Check(arguments, stop);
  if (command == "eval") return Eval(arguments, stop);
  if (command == "export") return Export(arguments);
  if (command == "status") return ShowStatus(arguments);
  if (command == "stop") return Stop(arguments, stop);
  if (command == "set") return Set(arguments);
  if (command == "health") return Health(arguments);
  if (command == "scale") return Scale(arguments, stop);
  if (command == "dashboard") return Dashboard(arguments, stop);
  if (command == "credentials") return Credentials::Make(arguments.target);
  if (command == "write-log") return WriteLog(arguments.target);
  if (command != "options") return BecomeRole(argv + 1);
  std::cout << Config::Reference();
  return absl::OkStatus();
}

}  // namespace
}  // namespace greenroom

int main(int argc, char** argv) {
  return greenroom::RunProgram("", argc, argv, std::bind_front(greenroom::Dispatch, argv));
}
