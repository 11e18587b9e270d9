#include "learner/nn/fused/layer_norm.h"

#include "ATen/ATen.h"

#include "common/data/layer_norm.h"
#include "learner/nn/fused/node.h"
#include "learner/nn/fused/threads.h"

namespace greenroom {
namespace {

constexpr int64_t kCostOfANumber = 32;

Tensors Gradients(const kernels::LayerNorm& layer, const Tensor& x, const Floats& dy) {
  const int64_t parts = PartsFor(x.size(0), layer.size * kCostOfANumber);
  const Tensor dx = NewFloats(x.sizes());
  const Tensor of_parts = NewFloats({parts, 2, layer.width}).zero_();
  RunParts(parts, x.size(0), [&](const WorkPart& part) {
    const int64_t first = part.begin * layer.size;
    float* own = Out(of_parts) + part.number * 2 * layer.width;
    kernels::LayerNormBackward(layer, part.end - part.begin, Out(x) + first, dy.data() + first,
                               Out(dx) + first, own, own + layer.width);
  });
  const Tensor sums = parts == 1 ? of_parts[0] : of_parts.sum(0);
  return {dx, sums[0], sums[1]};
}

}  // namespace

Function FusedLayerNorm(const Json& attributes, const WeightLookup& weight) {
  return [epsilon = attributes.at("epsilon").get<float>(),
          activation = *kernels::ParseActivation(attributes.at("activation").get<std::string>()),
          gain = weight("gain"), bias = weight("bias")](const Tensors& inputs) -> Tensors {
    const Tensor x = inputs[0].detach().contiguous();
    TORCH_CHECK(x.size(-1) == gain.numel(), "layer_norm got ", x.sizes());
    const kernels::LayerNorm layer = {c10::multiply_integers(x.sizes().slice(1)),
                                      gain.numel(),
                                      epsilon,
                                      activation,
                                      Out(gain),
                                      Out(bias)};
    const Tensor y = NewFloats(x.sizes());
    RunParts(
        PartsFor(x.size(0), layer.size * kCostOfANumber), x.size(0), [&](const WorkPart& part) {
          const int64_t first = part.begin * layer.size;
          kernels::LayerNormForward(layer, part.end - part.begin, Out(x) + first, Out(y) + first);
        });
    AttachBackward("FusedLayerNorm", {inputs[0], gain, bias}, {y},
                   [layer, x](const Tensors& dy) { return Gradients(layer, x, Floats(dy[0])); });
    return {y};
  };
}

}  // namespace greenroom
