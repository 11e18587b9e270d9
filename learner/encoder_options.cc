#include "learner/encoder_options.h"

#include "common/core/text.h"
#include "policy/ops/window.h"

namespace greenroom {
namespace {

constexpr int64_t kLeastSideForNature = 36;

// Mnih et al. (2015).
ImageStack Nature() { return {{{32, 8, 4}, {64, 4, 2}, {64, 3, 1}}, 512}; }

// The larger network of Espeholt et al. (2018).
ImageStack ImpalaStack() {
  ImageStack stack = {.features = 256};
  for (const int64_t channels : {16, 32, 32}) {
    stack.stages.push_back({.channels = channels, .padding = 1, .pool = true, .blocks = 2});
  }
  return stack;
}

ImageStack Small(int64_t side) {
  ImageStack stack = {.features = 128};
  for (; side > 16; side = (side + 1) / 2) {
    stack.stages.push_back({.channels = 16, .stride = 2, .padding = 1});
  }
  stack.stages.push_back({.channels = 16});
  return stack;
}

// A dense layer has to learn what a pattern means at each place anew. A channel's largest number
// says that its pattern is there, wherever that is.
ImageStack Pooled(int64_t side) {
  ImageStack stack = {.features = 128, .pooled = true};
  if (side >= 32) {
    stack.stages.push_back({.channels = 16, .kernel = 4, .stride = 4});
    side = side / 4;
  }
  for (; side > 12; side /= 2)
    stack.stages.push_back({.channels = 32, .kernel = 4, .stride = 2, .padding = 1});
  stack.stages.insert(stack.stages.end(), 2, {.channels = 32, .padding = 1});
  return stack;
}

absl::StatusOr<Stage> ReadStage(const Json& json) {
  Stage stage;
  Options options;
  options.Add("channels", stage.channels, "").Between(1, 4096);
  options.Add("kernel", stage.kernel, "").Between(1, Window::kMaxKernel);
  options.Add("stride", stage.stride, "").Between(1, Window::kMaxKernel);
  options.Add("padding", stage.padding, "").AtLeast(0);
  options.Add("pool", stage.pool, "");
  options.Add("blocks", stage.blocks, "").Between(0, 64);
  GR_ASSIGN_OR_RETURN(const Setting setting, ParseYaml(ToInlineYaml(json), ""));
  GR_RETURN_IF_ERROR(options.Read(setting));
  if (stage.padding > stage.kernel / 2) return Invalid("padding cannot exceed half the kernel");
  return stage;
}

absl::StatusOr<ImageStack> ReadStack(const std::vector<Json>& entries) {
  ImageStack stack = {.features = 256};
  for (const Json& entry : entries) {
    const std::string name = absl::StrCat("network.convolutions[", stack.stages.size(), "]");
    GR_ASSIGN_OR_RETURN(stack.stages.emplace_back(), Within(name, ReadStage(entry)));
  }
  return stack;
}

}  // namespace

void EncoderOptions::Declare(Options options) {
  options
      .Add("encoder", encoder,
           "The [stack](networks.md#images) that each image passes through: `nature`, `impala`, "
           "`pooled`, `small` or `flatten`. `auto` goes by the preset and the image's size. "
           "`python:MODULE:FACTORY` is [your own module](your-network.md), for the whole "
           "observation.")
      .Fixed();
  options.Add("encoder_args", encoder_args, "Keyword arguments of that factory.").Fixed();
  options
      .Add("convolutions", convolutions,
           "Your own stack: a list of `{channels, kernel, stride, padding, pool, blocks}`.")
      .Fixed();
  options
      .Add("image_features", image_features,
           "The width of the layer that ends the stack. By default, the stack's own.")
      .Between(1, 65536)
      .Fixed();
  options
      .Add("channels", channels, "Where an image has its channels. `auto` takes the shorter end.")
      .OneOf({"auto", "first", "last"})
      .Fixed();
}

absl::Status EncoderOptions::Check() const {
  const std::vector<std::string> stacks = {"auto",   "nature", "impala",
                                           "pooled", "small",  "flatten"};
  if (!NamesModule() && std::ranges::count(stacks, encoder) == 0) {
    return Invalid("network.encoder cannot be '", Excerpt(encoder), "'; ", Suggest(encoder, stacks),
                   " (your own is python:MODULE:FACTORY)");
  }
  if (!NamesModule() && !encoder_args.empty())
    return Invalid("network.encoder_args is for an encoder of the form python:MODULE:FACTORY");
  if (NamesModule() && image_features)
    return Invalid("network.image_features is for Greenroom's own stacks, and not for ", encoder);
  if (!convolutions.empty() && encoder != "auto") {
    return Invalid("network.convolutions takes the place of network.encoder (", encoder,
                   "); set only one");
  }
  return ReadStack(convolutions).status();
}

bool EncoderOptions::NeedsImage() const {
  return encoder != "flatten" && !NamesModule() && (encoder != "auto" || !convolutions.empty());
}

absl::StatusOr<ImageStack> EncoderOptions::StackFor(int64_t side, bool prefer_pooled) const {
  GR_ASSIGN_OR_RETURN(ImageStack stack, ReadStack(convolutions));
  if (encoder == "impala") {
    stack = ImpalaStack();
  } else if (encoder == "pooled" || (encoder == "auto" && stack.stages.empty() && prefer_pooled)) {
    stack = Pooled(side);
  } else if (stack.stages.empty()) {
    const bool nature = encoder == "nature" || (encoder == "auto" && side >= kLeastSideForNature);
    stack = nature ? Nature() : Small(side);
  }
  stack.features = image_features.value_or(stack.features);
  return stack;
}

}  // namespace greenroom
