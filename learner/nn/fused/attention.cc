#include "learner/nn/fused/attention.h"

#include <cmath>

#include "ATen/ATen.h"

#include "common/data/attention.h"
#include "learner/nn/fused/node.h"
#include "learner/nn/fused/tape.h"

namespace greenroom {
namespace {

using kernels::Attention;

enum Place : uint8_t { kQuery, kKey, kValue, kBias, kDropout, kCausal, kScale };

// A tensor of [batch, heads, rows, width], or an undefined one, which gives empty rows.
class Heads {
 public:
  explicit Heads(const Tensor& tensor) {
    if (!tensor.defined()) return;
    tensor_ = tensor.stride(3) == 1 ? tensor.detach() : tensor.detach().contiguous();
    data_ = Out(tensor_);
    std::ranges::copy(tensor_.strides().slice(0, 3), strides_.begin());
  }

  kernels::Rows At(int64_t example, int64_t head) const {
    return {data_ + example * strides_[0] + head * strides_[1], strides_[2]};
  }

 private:
  Tensor tensor_;
  float* data_ = nullptr;
  std::array<int64_t, 3> strides_{};
};

struct Batch {
  template <typename Body>
  void ForEachHead(Body body) const {
    for (int64_t i = 0; i < shape[0]; ++i) {
      for (int64_t h = 0; h < shape[1]; ++h) {
        body(Attention{shape[2], keys, shape[3], scale, query.At(i, h), key.At(i, h),
                       value.At(i, h), shares.At(i, h)},
             i, h);
      }
    }
  }

  Shape shape;  // The query's.
  int64_t keys;
  float scale;
  Heads query, key, value;
  Heads shares{NewFloats({shape[0], shape[1], shape[2], keys})};
};

bool Suits(const Tensors& x) {
  const auto is_plain = [](const Tensor& tensor) {
    return tensor.is_cpu() && tensor.scalar_type() == at::kFloat && tensor.dim() == 4;
  };
  return std::ranges::all_of(x, is_plain) && x[kKey].sizes() == x[kValue].sizes() &&
         x[kQuery].sizes().slice(0, 2) == x[kKey].sizes().slice(0, 2) &&
         x[kQuery].size(3) == x[kKey].size(3) && x[kQuery].size(3) <= Attention::kMostWidth &&
         std::max(x[kQuery].size(2), x[kKey].size(2)) <= Attention::kMostRows;
}

Tensors Gradients(const Batch& batch, const Tensor& incoming) {
  const Shape keys = {batch.shape[0], batch.shape[1], batch.keys, batch.shape[3]};
  Tensors gradients = {NewFloats(batch.shape), NewFloats(keys), NewFloats(keys)};
  const Heads given(incoming);
  const Heads query(gradients[kQuery]);
  const Heads key(gradients[kKey]);
  const Heads value(gradients[kValue]);
  batch.ForEachHead([&](const Attention& head, int64_t i, int64_t h) {
    kernels::AttentionBackward(head, given.At(i, h), query.At(i, h), key.At(i, h), value.At(i, h));
  });
  return gradients;
}

}  // namespace

bool TryFusedAttention(std::vector<c10::IValue>& stack) {
  const Tensors x = {stack[kQuery].toTensor(), stack[kKey].toTensor(), stack[kValue].toTensor()};
  Tensor bias = stack[kBias].isNone() ? Tensor() : stack[kBias].toTensor();
  if (!Suits(x) || (bias.defined() && bias.requires_grad()) || stack[kDropout].toDouble() != 0)
    return false;
  Tape::Refuse("it has attention");
  const Shape shape = x[kQuery].sizes().vec();
  const int64_t keys = x[kKey].size(2);
  if (stack[kCausal].toBool()) bias = at::ones({shape[2], keys}, at::kBool).tril();
  if (bias.defined()) {
    if (bias.scalar_type() == at::kBool) bias = at::where(bias, 0.0, -INFINITY);
    bias = bias.to(at::kFloat).expand({shape[0], shape[1], shape[2], keys});
  }
  const double scale = stack[kScale].toOptional<double>().value_or(1 / std::sqrt(shape[3]));
  Batch batch = {shape,           keys, static_cast<float>(scale), Heads(x[kQuery]), Heads(x[kKey]),
                 Heads(x[kValue])};
  const Tensor result = NewFloats(shape);
  const Heads biases(bias);
  const Heads results(result);
  batch.ForEachHead([&](const Attention& head, int64_t i, int64_t h) {
    kernels::AttentionForward(head, biases.At(i, h), results.At(i, h));
  });
  AttachBackward("FusedAttention", x, {result}, [kept = std::move(batch)](const Tensors& dy) {
    return dy[0].defined() ? Gradients(kept, dy[0]) : Tensors(3);
  });
  stack.assign(1, result);
  return true;
}

}  // namespace greenroom
