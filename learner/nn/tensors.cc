#include "learner/nn/tensors.h"

#include <array>

#include "ATen/ATen.h"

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

Tensor SendTo(at::Device device, const Tensor& tensor) {
  return device.is_cpu() ? tensor : tensor.pin_memory().to(device, /*non_blocking=*/true);
}

}  // namespace greenroom
