// What every main() shares: arguments, logging, signals and the exit status.
#pragma once

#include <csignal>
#include <functional>
#include <stop_token>
#include <string_view>

#include "cli/program/arguments.h"
#include "common/os/file_system.h"

namespace greenroom {

// On this signal, which Linux has no use for, a program that leads its process group kills all of
// it: itself, and whatever a plugin has started.
inline constexpr int kKillGroupSignal = SIGSTKFLT;

// SIGINT, SIGTERM and SIGHUP request `stop`.
using ProgramBody =
    std::function<absl::Status(const Arguments& arguments, const std::stop_token& stop)>;

// A role's program gives its `command`. `greenroom` gives "", and reads it from the command line.
int RunProgram(std::string_view command, int argc, char** argv, const ProgramBody& body);

// The program `greenroom`, which is this one or lies beside it.
Path MainProgram();

// The program greenroom-`role`, which lies beside this one.
Path RoleProgram(std::string_view role);

// The folder of the configs that come with this program.
Path ShippedConfigs();

}  // namespace greenroom
