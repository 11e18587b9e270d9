#include "cli/learner_command.h"
#include "cli/program.h"

int main(int argc, char** argv) {
  using greenroom::Actors;
  return greenroom::RunProgram("learner", argc, argv,
                               std::bind_front(greenroom::LearnerCommand, Actors::kInline));
}
