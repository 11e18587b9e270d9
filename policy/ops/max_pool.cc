// max_pool {kernel, stride, padding}: each channel's highest value in a window
#include "policy/ops/op.h"
#include "policy/ops/window.h"

namespace greenroom {
namespace {

absl::StatusOr<OpSignature> Signature(const Json& attributes, std::span<const ColumnType> inputs) {
  GR_ASSIGN_OR_RETURN(const Window window, Window::Over(inputs[0], attributes));
  return OpSignature{{window.Output(window.channels)}};
}

void Raise(float* __restrict highest, const float* __restrict values, int64_t size) {
  for (int64_t i = 0; i < size; ++i) highest[i] = std::max(highest[i], values[i]);
}

// `size` numbers a line. Takes the highest over the lines under the window's `place`-th position.
void PoolLines(const Window& window, int64_t place, const float* lines, int64_t count, int64_t size,
               float* highest) {
  const int64_t start = place * window.stride - window.padding;
  int64_t line = std::max<int64_t>(start, 0);
  std::copy_n(lines + line * size, size, highest);
  while (++line < std::min(start + window.kernel, count)) Raise(highest, lines + line * size, size);
}

// Down whole rows first, which are long, and then across.
std::function<void()> Bind(const Json& attributes, const OpColumns& columns) {
  const Window window = *Window::Over(columns.InputType(0), attributes);
  const int64_t row_size = window.width * window.channels;
  return [window, row_size, columns, row = std::vector<float>(row_size)]() mutable {
    const float* image = columns.inputs[0]->As<float>().data();
    float* to = columns.outputs[0]->As<float>().data();
    const Shape& pooled = columns.outputs[0]->shape();
    for (int64_t i = 0; i < columns.batch; ++i, image += window.height * row_size) {
      for (int64_t y = 0; y < pooled[1]; ++y) {
        PoolLines(window, y, image, window.height, row_size, row.data());
        for (int64_t x = 0; x < pooled[2]; ++x, to += window.channels) {
          PoolLines(window, x, row.data(), window.width, window.channels, to);
        }
      }
    }
  };
}

const bool kRegistered = Registry<OpDefinition>::Add("max_pool", {1, Signature, Bind});

}  // namespace
}  // namespace greenroom
