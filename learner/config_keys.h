#pragma once

#include "learner/config.h"

namespace greenroom {

// Every key of `config`, with those of its algorithm if it has one.
Options DeclareKeys(Config& config);

}  // namespace greenroom
