#include "learner/nn/fused_mlp.h"

#include <algorithm>

#include "ATen/ATen.h"

#include "learner/nn/fused_node.h"

namespace greenroom {
namespace {

using Layers = std::vector<DenseLayer>;

// Rows go through all the layers this many at a time, so that what lies between stays in cache.
constexpr int64_t kBlockRows = 264;

kernels::Dense KernelOf(const DenseLayer& layer) {
  return {layer.weight.size(0), layer.weight.size(1), layer.activation,
          layer.weight.data_ptr<float>(), layer.bias.data_ptr<float>()};
}

// `values` holds the input of each layer, and then the last one's output.
Tensor BackPropagate(const Layers& layers, const std::vector<Floats>& values,
                     const Tensor& output_gradient, bool input_needs_gradient) {
  const int64_t rows = output_gradient.size(0);
  std::vector<kernels::Dense> dense;
  Tensors transposed(layers.size());
  int64_t widest = 0;
  for (size_t i = 0; i < layers.size(); ++i) {
    const kernels::Dense& layer = dense.emplace_back(KernelOf(layers[i]));
    widest = std::max(widest, layer.outputs);
    if (i == 0 && !input_needs_gradient) continue;
    transposed[i] = NewFloats({layer.outputs, layer.inputs});
    kernels::Transpose(layer.weight, layer.inputs, layer.outputs, transposed[i].data_ptr<float>());
  }
  Tensor input_gradient = input_needs_gradient ? NewFloats({rows, dense.front().inputs}) : Tensor();
  const Tensor scratch = NewFloats({2, std::min(rows, kBlockRows) * widest});
  const Floats incoming(output_gradient);

  for (int64_t row = 0; row < rows; row += kBlockRows) {
    const int64_t count = std::min(kBlockRows, rows - row);
    float* gradient = scratch.data_ptr<float>();
    float* spare = gradient + scratch.size(1);
    std::copy_n(incoming.data() + row * dense.back().outputs, count * dense.back().outputs,
                gradient);
    kernels::ActivationBackward(dense.back().activation,
                                values.back().data() + row * dense.back().outputs,
                                {gradient, static_cast<size_t>(count * dense.back().outputs)});
    for (size_t i = layers.size(); i-- > 0;) {
      const kernels::Dense& layer = dense[i];
      if (layers[i].weight.requires_grad()) {
        kernels::DenseParameterGradients(layer, count, values[i].data() + row * layer.inputs,
                                         gradient, layers[i].weight.grad().data_ptr<float>(),
                                         layers[i].bias.grad().data_ptr<float>());
      }
      if (!transposed[i].defined()) break;
      kernels::DenseInputGradient(
          layer, count, transposed[i].data_ptr<float>(), gradient,
          i > 0 ? spare : input_gradient.data_ptr<float>() + row * layer.inputs,
          i > 0 ? dense[i - 1].activation : kernels::Activation::kNone,
          values[i].data() + row * layer.inputs);
      std::swap(gradient, spare);
    }
  }
  return input_gradient;
}

}  // namespace

Tensor FusedMlp(const std::shared_ptr<const Layers>& layers, const Tensor& input) {
  TORCH_CHECK(input.dim() == 2 && input.size(1) == layers->front().weight.size(0), "an MLP of ",
              layers->front().weight.size(0), " inputs got ", input.sizes());
  const int64_t rows = input.size(0);
  const bool input_needs_gradient = input.requires_grad();
  const bool differentiable = at::GradMode::is_enabled() &&
                              (input_needs_gradient || layers->front().weight.requires_grad());

  // With no backward pass to come, each block may overwrite the one before.
  Tensors outputs;
  for (const DenseLayer& layer : *layers) {
    const bool whole = differentiable || &layer == &layers->back();
    outputs.push_back(NewFloats({whole ? rows : std::min(rows, kBlockRows), layer.weight.size(1)}));
  }
  std::vector<Floats> values = {Floats(input)};
  for (int64_t row = 0; row < rows; row += kBlockRows) {
    const float* x = values.front().data() + row * input.size(1);
    for (size_t i = 0; i < layers->size(); ++i) {
      const kernels::Dense layer = KernelOf((*layers)[i]);
      float* y =
          outputs[i].data_ptr<float>() + (outputs[i].size(0) == rows ? row * layer.outputs : 0);
      kernels::DenseForward(layer, std::min(kBlockRows, rows - row), x, y);
      x = y;
    }
  }

  Tensor output = outputs.back();
  if (!differentiable) return output;
  outputs.back() = output.tensor_data();  // The same values, without the node that is to hold them.
  for (const Tensor& value : outputs) values.emplace_back(value);
  AlwaysAttachBackward(
      "FusedMlp", {input}, {output},
      [layers, values = std::move(values),
       input_needs_gradient](const Tensors& gradients) -> Tensors {
        if (!gradients[0].defined()) return {Tensor()};
        return {BackPropagate(*layers, values, gradients[0], input_needs_gradient)};
      });
  return output;
}

}  // namespace greenroom
