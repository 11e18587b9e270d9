// The twins of the ops on images. Those are [N, height, width, channels], which is LibTorch's
// channels-last order, so no view here costs a copy.
#include "ATen/ATen.h"

#include "learner/nn/ops.h"

namespace greenroom {
namespace {

Tensor ChannelsFirst(const Tensor& images) { return images.permute({0, 3, 1, 2}); }
Tensor ChannelsLast(const Tensor& images) { return images.permute({0, 2, 3, 1}); }

Function Image(const Json& attributes, const WeightLookup& weight) {
  return [last = attributes.at("channels_last").get<bool>(),
          scale = ScaleOf(attributes, weight)](const Tensors& x) -> Tensors {
    const Tensor input = last ? x[0] : x[0].unsqueeze(-1);
    const Tensor frames =
        input.reshape({input.size(0), -1, input.size(-3), input.size(-2), input.size(-1)});
    const Tensor image =
        frames.permute({0, 2, 3, 1, 4}).to(at::kFloat, false, true, at::MemoryFormat::Contiguous);
    return {image.mul_(scale).flatten(3)};
  };
}

Function Conv(const Json& attributes, const WeightLookup& weight) {
  return [stride = attributes.at("stride").get<int64_t>(),
          padding = attributes.at("padding").get<int64_t>(),
          relu = attributes.at("activation") == "relu", filters = weight("weight"),
          bias = weight("bias")](const Tensors& x) -> Tensors {
    const Tensor z = at::conv2d(ChannelsFirst(x[0]), ChannelsFirst(filters), bias, stride, padding);
    return {ChannelsLast(relu ? z.relu_() : z)};
  };
}

Function MaxPool(const Json& attributes, const WeightLookup& /*weight*/) {
  return [kernel = attributes.at("kernel").get<int64_t>(),
          stride = attributes.at("stride").get<int64_t>(),
          padding = attributes.at("padding").get<int64_t>()](const Tensors& x) -> Tensors {
    return {ChannelsLast(at::max_pool2d(ChannelsFirst(x[0]), kernel, stride, padding))};
  };
}

using Ops = Registry<TorchOp>;
const bool kRegistered =
    Ops::Add("conv", {Conv}) && Ops::Add("image", {Image}) && Ops::Add("max_pool", {MaxPool});

}  // namespace
}  // namespace greenroom
