#include "learner/nn/fused/convolution.h"

#include <algorithm>

#include "ATen/ATen.h"

#include "common/data/convolution.h"
#include "common/data/kernels.h"
#include "learner/nn/fused/mlp_finder.h"
#include "learner/nn/fused/node.h"
#include "learner/nn/fused/threads.h"

namespace greenroom {
namespace {

struct Layer {
  int64_t stride = 1;
  int64_t padding = 0;
  bool relu = false;
  Tensor filters;  // [filters, kernel, kernel, frames · channels]
  Tensor bias;
};

// A batch of images, and how their numbers become the convolution's.
struct Images {
  Tensor data;  // [N, frames, height, width, channels], contiguous.
  // Each is as one image of `data`. Without them, that holds floats which are used as they are.
  Tensor mean;
  Tensor factor;
  float clip = INFINITY;
};

class Pass {
 public:
  Pass(Layer layer, Images images)
      : layer_(std::move(layer)),
        images_(std::move(images)),
        count_(images_.data.size(0)),
        shape_{.frames = images_.data.size(1),
               .height = images_.data.size(2) + 2 * layer_.padding,
               .width = images_.data.size(3) + 2 * layer_.padding,
               .channels = images_.data.size(4),
               .kernel = layer_.filters.size(1),
               .stride = layer_.stride,
               .filters = layer_.filters.size(0)},
        kernel_(shape_),
        image_size_(c10::multiply_integers(images_.data.sizes().slice(1))),
        result_size_(shape_.places() * shape_.filters),
        parts_(PartsFor(count_, result_size_ * shape_.window())) {
    TORCH_CHECK(shape_.frames * shape_.channels == layer_.filters.size(3) &&
                    std::min(shape_.height, shape_.width) >= shape_.kernel,
                "a convolution of ", layer_.filters.sizes(), " got ", images_.data.sizes());
  }

  Tensor Forward() const {
    const Tensor weight = layer_.filters.detach()
                              .unflatten(3, {shape_.frames, -1})
                              .permute({3, 1, 2, 4, 0})
                              .contiguous();
    Tensor y = NewFloats(
        {count_, shape_.Places(shape_.height), shape_.Places(shape_.width), shape_.filters});
    ForEachBlock([&](int64_t /*part*/, int64_t first, int64_t count, const float* x) {
      kernel_.Forward(count, x, Out(weight), Out(layer_.bias), layer_.relu,
                      Out(y) + first * result_size_);
    });
    return y;
  }

  // The gradients of the images, if they are wanted, the filters and the bias.
  Tensors Backward(const Tensor& y, const Floats& dy, bool to_images) const {
    const Tensor dx = to_images ? NewFloats(images_.data.sizes()) : Tensor();
    const int64_t weights = shape_.window() * shape_.filters;
    const Tensor gradients = NewFloats({parts_, weights + shape_.filters}).zero_();
    const Tensor all_dz = NewFloats({parts_, kernel_.block() * result_size_});
    const Tensor padded_dx = NewFloats({parts_, to_images ? kernel_.block() * shape_.image() : 0});
    ForEachBlock([&](int64_t part, int64_t first, int64_t count, const float* x) {
      const std::span dz(RowOf(all_dz, part), count * result_size_);
      std::copy_n(dy.data() + first * result_size_, dz.size(), dz.data());
      if (layer_.relu)
        kernels::ActivationBackward(kernels::Activation::kRelu, Out(y) + first * result_size_, dz);
      float* own = RowOf(gradients, part);
      kernel_.AddParameterGradients(count, x, dz.data(), own, own + weights);
      if (to_images)
        BackToImages(count, dz.data(), RowOf(padded_dx, part), Out(dx) + first * image_size_);
    });
    const Tensor sums = gradients.sum(0);
    return {to_images ? dx.squeeze(1) : dx,
            sums.slice(0, 0, weights)
                .view({shape_.frames, shape_.kernel, shape_.kernel, shape_.channels, -1})
                .permute({4, 1, 2, 0, 3})
                .flatten(3),
            sums.slice(0, weights)};
  }

 private:
  static float* RowOf(const Tensor& matrix, int64_t row) {
    return Out(matrix) + row * matrix.size(1);
  }

  // Calls `visit` with where each stretch of an image starts, where it starts once the image is
  // padded, and its length.
  template <typename Visit>
  void ForEachStretch(const Visit& visit) const {
    const int64_t padding = layer_.padding;
    if (padding == 0) return visit(0, 0, image_size_);
    const int64_t length = (shape_.width - 2 * padding) * shape_.channels;
    int64_t start = 0;
    for (int64_t frame = 0; frame < shape_.frames; ++frame) {
      for (int64_t row = padding; row < shape_.height - padding; ++row, start += length) {
        visit(start, ((frame * shape_.height + row) * shape_.width + padding) * shape_.channels,
              length);
      }
    }
  }

  // Gives `visit` the images as the kernel takes them, a block at a time, on several threads.
  template <typename Visit>
  void ForEachBlock(const Visit& visit) const {
    const bool as_they_are = layer_.padding == 0 && !images_.mean.defined();
    const Tensor staged = NewFloats({parts_, as_they_are ? 0 : kernel_.block() * shape_.image()});
    if (layer_.padding > 0) staged.zero_();
    RunParts(parts_, count_, [&](const WorkPart& part) {
      for (int64_t first = part.begin; first < part.end; first += kernel_.block()) {
        const int64_t count = std::min(kernel_.block(), part.end - first);
        float* x =
            as_they_are ? Out(images_.data) + first * image_size_ : RowOf(staged, part.number);
        for (int64_t i = 0; i < count && !as_they_are; ++i)
          Stage(first + i, x + i * shape_.image());
        visit(part.number, first, count, x);
      }
    });
  }

  void Stage(int64_t image, float* padded) const {
    const auto from = [&](const auto* batch) {
      ForEachStretch([&](int64_t start, int64_t place, int64_t length) {
        const auto* x = batch + image * image_size_ + start;
        if (images_.mean.defined()) {
          kernels::Standardize(
              {Out(images_.mean) + start, Out(images_.factor) + start, images_.clip}, length, x,
              padded + place);
        } else {
          std::copy_n(x, length, padded + place);
        }
      });
    };
    images_.data.scalar_type() == at::kByte ? from(images_.data.data_ptr<uint8_t>())
                                            : from(Out(images_.data));
  }

  void BackToImages(int64_t count, const float* dz, float* spare, float* dx) const {
    float* padded = layer_.padding > 0 ? spare : dx;
    std::fill_n(padded, count * shape_.image(), 0.0F);
    kernel_.AddInputGradient(count, Out(layer_.filters), dz, padded);
    for (int64_t i = 0; i < count && layer_.padding > 0; ++i) {
      ForEachStretch([&](int64_t start, int64_t place, int64_t length) {
        std::copy_n(padded + i * shape_.image() + place, length, dx + i * image_size_ + start);
      });
    }
  }

  const Layer layer_;
  const Images images_;
  const int64_t count_;
  const kernels::ConvolutionShape shape_;
  const kernels::Convolution kernel_;
  const int64_t image_size_;  // Without padding.
  const int64_t result_size_;
  const int64_t parts_;
};

// `input` is what `images` came from. It gets a gradient if it asks for one.
Tensors Convolve(const Layer& layer, const Tensor& input, Images images) {
  const auto pass = std::make_shared<const Pass>(layer, std::move(images));
  const Tensor y = pass->Forward();
  AttachBackward("FusedConvolution", {input, layer.filters, layer.bias}, {y},
                 [pass, y = y.tensor_data(), to_images = input.requires_grad()](const Tensors& dy) {
                   return pass->Backward(y, Floats(dy[0]), to_images);
                 });
  return {y};
}

// What the op image makes of frames, and then normalize_image if `mean` is defined.
struct Preparation {
  Images operator()(const Tensor& input) const {
    TORCH_CHECK(!input.requires_grad(), "an observation has no gradient");
    const Tensor x = channels_last ? input : input.unsqueeze(-1);
    const Tensor data = x.reshape({x.size(0), -1, x.size(-3), x.size(-2), x.size(-1)}).contiguous();
    const at::IntArrayRef shape = data.sizes().slice(1);
    if (!mean.defined()) return {data, NewFloats(shape).zero_(), NewFloats(shape).copy_(scale)};
    const auto by_frame = [&](const Tensor& image) {
      return image.unflatten(2, {shape[0], -1}).permute({2, 0, 1, 3}).contiguous();
    };
    return {data, by_frame(mean / scale),
            by_frame(((variance + epsilon).rsqrt() * scale).expand_as(mean)), clip};
  }

  bool channels_last = false;
  Tensor scale;
  Tensor mean;
  Tensor variance;
  double epsilon = 0;
  float clip = 0;
};

}  // namespace

FoundConvolution FindConvolution(std::span<const Node> graph,
                                 const std::vector<std::string>& wanted, const TensorMap& weights) {
  const auto is = [&](size_t i, std::string_view op) {
    return i < graph.size() && graph[i].op == op &&
           (i == 0 || (graph[i].inputs == graph[i - 1].outputs &&
                       !IsUsed(graph[i].inputs[0], graph.subspan(i + 1), wanted)));
  };
  const size_t before = !is(0, "image") ? 0 : is(1, "normalize_image") ? 2 : 1;
  if (!is(before, "conv")) return {};
  const auto weights_of = [&](size_t i) {
    return [&, i](std::string_view role) { return weights.at(graph[i].WeightName(role)); };
  };
  const Json& attributes = graph[before].attributes;
  const Layer layer = {attributes.at("stride").get<int64_t>(),
                       attributes.at("padding").get<int64_t>(),
                       attributes.at("activation") == "relu", weights_of(before)("weight"),
                       weights_of(before)("bias")};
  if (before == 0) {
    return {1, [layer](const Tensors& x) {
              return Convolve(layer, x[0], {x[0].detach().contiguous().unsqueeze(1)});
            }};
  }
  Preparation prepare = {graph[0].attributes.at("channels_last").get<bool>(),
                         ScaleOf(graph[0].attributes, weights_of(0))};
  if (before == 2) {
    prepare.mean = weights_of(1)("mean");
    prepare.variance = weights_of(1)("variance");
    prepare.epsilon = graph[1].attributes.at("epsilon").get<double>();
    prepare.clip = graph[1].attributes.at("clip").get<float>();
  }
  return {before + 1,
          [layer, prepare](const Tensors& x) { return Convolve(layer, x[0], prepare(x[0])); }};
}

}  // namespace greenroom
