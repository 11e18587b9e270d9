// The start of every network: from the observation's leaves to NetworkBuilder::kFeatures.
#pragma once

#include "learner/config.h"

namespace greenroom {

// Begins the name of each value inside an image's stack.
inline constexpr const char* kImagePrefix = "image/";

// Returns a builder that has made kFeatures. Unless a user's module does that, each image passes
// through a stack of its own. Only images and boxes of floats are normalised: other bytes are
// scaled to [0, 1], and discrete leaves are one-hot. Fails with kInvalidArgument if the network's
// options do not suit the leaves.
absl::StatusOr<NetworkBuilder> BeginNetwork(const Config& config, const EnvSpec& spec,
                                            bool normalize);

// Whether some leaf of the observation is taken for an image.
bool HasImage(const EncoderOptions& options, const EnvSpec& spec);

// For an algorithm whose action must be one leaf, of the kind `actions`.
absl::Status CheckOneAction(const Config& config, const EnvSpec& spec, Space::Kind actions);

EncoderChoices ChoicesIn(const Graph& graph);

// One line: what each leaf of the observation gets, and how many weights the policy has.
std::string DescribeNetwork(const Plan& plan);

// Whether a graph passes an image through a stack.
bool EncodesImages(const Graph& graph);
// Nothing if it does not.
std::optional<ImageStyle> StyleIn(const Graph& graph);

// Whether it has such a stack or a user's module, either of which costs more than all the rest.
bool HasCostlyEncoder(const Graph& graph);

}  // namespace greenroom
