// The start of every network: from the observation's leaves to NetworkBuilder::kFeatures.
#pragma once

#include "learner/config.h"

namespace greenroom {

// Begins the name of each value inside an image's stack.
inline constexpr const char* kImagePrefix = "image/";

// Returns a builder that has made kFeatures. Each image passes through a stack of its own. Of the
// other leaves, only boxes of floats are normalised: bytes are scaled to [0, 1], and discrete ones
// are one-hot. Fails with kInvalidArgument if the network's options do not suit the leaves.
absl::StatusOr<NetworkBuilder> BeginNetwork(const Config& config, const EnvSpec& spec,
                                            bool normalize);

EncoderChoices ChoicesIn(const Graph& graph);

// One line: what each leaf of the observation gets, and how many weights the policy has.
std::string DescribeNetwork(const Plan& plan);

// Whether a graph passes an image through a stack.
bool EncodesImages(const Graph& graph);

}  // namespace greenroom
