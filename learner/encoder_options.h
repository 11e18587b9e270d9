// The options that say how a network sees images. docs/networks.md describes them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/core/options.h"

namespace greenroom {

// One entry of `network.convolutions`: a convolution, and what follows it.
struct Stage {
  int64_t channels = 32;
  int64_t kernel = 3;
  int64_t stride = 1;
  int64_t padding = 0;
  bool pool = false;
  int64_t blocks = 0;  // Residual ones.
};

struct ImageStack {
  std::vector<Stage> stages;
  int64_t features = 0;  // The width of the dense layer at its end.
};

// What defaults decided for a network, which later defaults may decide otherwise.
struct EncoderChoices {
  std::vector<std::string> images;  // The leaves that go through a stack.
  // Under the normaliser's square root. It hides a simulator's rounding errors, of 1e-16 or so, and
  // not a small number that varies.
  double epsilon = 1e-20;
};

struct EncoderOptions {
  void Declare(Options options);
  absl::Status Check() const;

  // Whether the config asks for something that only an image can have.
  bool NeedsImage() const;

  // The stack for an image whose shorter side is `side`.
  absl::StatusOr<ImageStack> StackFor(int64_t side) const;

  std::string encoder = "auto";
  std::vector<Json> convolutions;
  std::optional<int64_t> image_features;
  std::string channels = "auto";
  std::optional<EncoderChoices> stored;  // Those of the run that is being resumed.
  bool raw_images =
      false;  // The weights that it starts from learned on images that were only scaled.
};

}  // namespace greenroom
