#include "policy/ops/window.h"

#include "common/data/json_numbers.h"

namespace greenroom {

absl::StatusOr<Window> Window::Over(const ColumnType& image, const Json& attributes) {
  if (image.dtype != DType::kFloat32 || image.shape.size() != 3) {
    return Damaged("it takes a float32 image, not ", image.ToString());
  }
  Window window = {image.shape[0], image.shape[1], image.shape[2]};
  GR_ASSIGN_OR_RETURN(window.kernel, IntegerAt(attributes, "kernel"));
  GR_ASSIGN_OR_RETURN(window.stride, IntegerAt(attributes, "stride"));
  GR_ASSIGN_OR_RETURN(window.padding, IntegerAt(attributes, "padding"));
  if (window.kernel < 1 || window.kernel > kMaxKernel || window.stride < 1 ||
      window.stride > kMaxKernel) {
    return Damaged("its kernel and stride must be from 1 to ", kMaxKernel);
  }
  if (window.padding < 0 || window.padding > window.kernel / 2) {
    return Damaged("its padding must be from 0 to half its kernel");
  }
  if (std::min(window.height, window.width) + 2 * window.padding < window.kernel) {
    return Damaged("a kernel of ", window.kernel, " does not fit an image of ", window.height,
                   " by ", window.width);
  }
  return window;
}

}  // namespace greenroom
