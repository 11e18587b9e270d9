#include "learner/nn/tensors.h"

#include <array>
#include <cstring>

#include "ATen/ATen.h"

#include "learner/nn/fused/node.h"

namespace greenroom {
namespace {

constexpr std::array kScalarTypes = {at::kFloat, at::kDouble, at::kLong, at::kByte};  // By DType.

}  // namespace

Tensor View(const Column& column) {
  return at::from_blob(const_cast<char*>(column.bytes().data()), column.shape(),
                       kScalarTypes[static_cast<size_t>(column.dtype())]);
}

Column ToColumn(const Tensor& tensor) {
  const auto* type = std::ranges::find(kScalarTypes, tensor.scalar_type());
  TORCH_CHECK(type != kScalarTypes.end(), "a column cannot hold ", tensor.scalar_type());
  const Tensor dense = tensor.cpu().contiguous();
  return *Column::FromBytes({static_cast<DType>(type - kScalarTypes.begin()), dense.sizes().vec()},
                            {static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()});
}

void Nest(std::string_view prefix, const TensorMap& part, TensorMap& whole) {
  for (const auto& [name, tensor] : part) whole[absl::StrCat(prefix, "/", name)] = tensor;
}

void CheckSameShape(const char* function, int64_t rank, std::initializer_list<Tensor> tensors) {
  const at::IntArrayRef shape = tensors.begin()->sizes();
  TORCH_CHECK(std::ssize(shape) == rank, function, " takes ", rank, " dimensions, not ", shape);
  for (const Tensor& tensor : tensors) {
    TORCH_CHECK(tensor.sizes() == shape, function, " got shapes ", shape, " and ", tensor.sizes());
  }
}

Tensor MaskedMean(const Tensor& values, const Tensor& valid, const Tensor& count) {
  return (values * valid).sum() / (count.defined() ? count : valid.sum().clamp_min(1));
}

Tensor NarrowRows(const Tensor& x, int64_t start, int64_t count) {
  if (start == 0 && count == x.size(0)) return x;
  if (x.requires_grad() || start < 0 || start + count > x.size(0)) return x.narrow(0, start, count);
  const at::AutoDispatchBelowADInplaceOrView untracked;
  at::DimVector shape(x.sizes());
  shape[0] = count;
  return x.as_strided(shape, x.strides(), x.storage_offset() + start * x.stride(0));
}

Tensor TakeRows(const Tensor& x, const Tensor& indices, Form form) {
  constexpr int64_t kWidestRow = 16;
  const int64_t width = x.numel() / std::max<int64_t>(x.size(0), 1);
  if (form == Form::kPlain || x.scalar_type() != at::kFloat || x.requires_grad() ||
      width > kWidestRow)
    return x.index_select(0, indices);
  at::DimVector shape(x.sizes());
  shape[0] = indices.numel();
  Tensor result = NewFloats(shape, x.device());
  Launch(kernels::TakeRows{width, Floats(x).data(), indices.contiguous().data_ptr<int64_t>(),
                           Out(result)},
         shape[0], x.device());
  return result;
}

void CopyValues(const Tensor& from, const Tensor& to) {
  if (from.is_cpu() && to.is_cpu() && from.dtype() == to.dtype() && from.sizes() == to.sizes() &&
      from.is_contiguous() && to.is_contiguous() && to.numel() > 0) {
    std::memcpy(to.data_ptr(), from.data_ptr(), to.nbytes());
  } else {
    const at::NoGradGuard no_gradients;
    to.copy_(from);
  }
}

Tensor SendTo(at::Device device, const Tensor& tensor) {
  return device.is_cpu() ? tensor : tensor.pin_memory().to(device, /*non_blocking=*/true);
}

}  // namespace greenroom
