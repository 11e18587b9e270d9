// LibTorch's headers take the name LOG for their own logger, so files that include them use these.
#pragma once

#include <string_view>

namespace greenroom {

void Inform(std::string_view message);
void Warn(std::string_view message);

}  // namespace greenroom
