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
  // LLVM's OpenMP would keep its idle threads spinning for 200 ms, on cores that actors need.
  setenv("KMP_BLOCKTIME", "1", /*replace=*/0);
  return greenroom::RunProgram("learner", argc, argv, greenroom::LearnerCommand);
}
