#include <cstdlib>

#include "cli/learner/learner_command.h"
#include "cli/program/program.h"

int main(int argc, char** argv) {
  // A wheel points LD_LIBRARY_PATH at its torch. The loader has read that by now, and a simulator
  // that this process starts must get the user's own.
  if (const char* own = std::getenv("GREENROOM_OWN_LIBRARY_PATH")) {
    *own == '\0' ? unsetenv("LD_LIBRARY_PATH") : setenv("LD_LIBRARY_PATH", own, 1);
    unsetenv("GREENROOM_OWN_LIBRARY_PATH");
  }
  return greenroom::RunProgram("learner", argc, argv, greenroom::LearnerCommand);
}
