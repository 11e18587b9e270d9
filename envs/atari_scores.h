#pragma once

#include <optional>
#include <string_view>

namespace greenroom {

// The return in the Atari game `env` that has this human-normalised score: 0 is that of random
// play, and 1 that of a person. Nothing for a game outside the usual 57.
std::optional<double> AtariReturn(std::string_view env, double human_score);

}  // namespace greenroom
