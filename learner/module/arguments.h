// The arguments of a module's calls, from JSON to what LibTorch's dispatcher takes.
#pragma once

#include <functional>

#include "ATen/core/function_schema.h"

#include "common/data/json.h"
#include "learner/nn/tensors.h"

namespace greenroom {

// Makes an argument from a module's values so far. The first is an input, and tells the number of
// rows and the device.
using ArgumentMaker = std::function<c10::IValue(const Tensors& values)>;

// One for each argument of `schema`, from those `given` by name. Adds the numbers of the values
// that they read to `reads`. Throws on any that does not fit.
std::vector<ArgumentMaker> ReadArguments(const c10::FunctionSchema& schema, const Json& given,
                                         std::vector<size_t>& reads);

}  // namespace greenroom
