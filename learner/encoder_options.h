// The options that say how a network sees observations. docs/networks.md describes them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/core/options.h"
#include "common/data/column.h"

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
  bool pooled = false;   // Whether each last channel's largest number joins that layer's.
};

// What defaults decided for a network, which later defaults may decide otherwise.
struct EncoderChoices {
  std::vector<std::string> images;  // The leaves that go through a stack.
  // Under the normaliser's square root. It hides a simulator's rounding errors, of 1e-16 or so, and
  // not a small number that varies.
  double epsilon = 1e-20;
};

// How a policy's weights have learned to see images. A run that starts from them keeps to it.
struct ImageStyle {
  bool normalized = false;
  bool pooled = false;
};

// A user's PyTorch module, as data.
struct CapturedModule {
  Json attributes;  // Of its node.
  Columns weights;  // As its factory gave them. Empty if they are to come from a saved state.
};

struct EncoderOptions {
  void Declare(Options options);
  absl::Status Check() const;

  bool NamesModule() const { return encoder.starts_with("python:"); }
  // Whether the config asks for something that only an image can have.
  bool NeedsImage() const;

  // The stack for an image whose shorter side is `side`. `auto` is `pooled` if that is preferred.
  absl::StatusOr<ImageStack> StackFor(int64_t side, bool prefer_pooled) const;

  std::string encoder = "auto";
  Json encoder_args = Json::object();
  std::vector<Json> convolutions;
  std::optional<int64_t> image_features;
  std::string channels = "auto";
  std::optional<EncoderChoices> stored;          // Those of the run that is being resumed.
  std::optional<ImageStyle> style;               // That run's, or that of init_from.
  std::shared_ptr<const CapturedModule> module;  // A plan needs it, if the config names one.
};

}  // namespace greenroom
