// image {channels_last, scale}: float32 or uint8 frames, times `scale`, as one float32 image of
// [height, width, channels]. They are [..., height, width], with the channels at the end if
// `channels_last`. All that comes before the height counts as more channels.
#include "policy/ops/scale.h"

namespace greenroom {
namespace {

struct Frames {
  int64_t count = 0;
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;  // Of each.
};

absl::StatusOr<Frames> FramesOf(const ColumnType& input, const Json& attributes) {
  const size_t rank = attributes.at("channels_last").get<bool>() ? 3 : 2;
  if ((input.dtype != DType::kFloat32 && input.dtype != DType::kUint8) ||
      input.shape.size() < rank) {
    return Damaged("it cannot take ", input.ToString());
  }
  const std::span<const int64_t> shape = input.shape;
  const std::span<const int64_t> frame = shape.last(rank);
  return Frames{ElementCount(shape.first(shape.size() - rank)), frame[0], frame[1],
                rank == 3 ? frame[2] : 1};
}

absl::StatusOr<OpSignature> Signature(const Json& attributes, std::span<const ColumnType> inputs) {
  GR_ASSIGN_OR_RETURN(const Frames frames, FramesOf(inputs[0], attributes));
  return ScaledSignature(
      attributes, {DType::kFloat32, {frames.height, frames.width, frames.count * frames.channels}});
}

// `Count` and `Channels` are int64_t, or constants that let the compiler vectorise the loop.
template <typename T, typename Count, typename Channels>
void Interleave(const T* __restrict from, Count count, int64_t pixels, Channels channels,
                float scale, float* __restrict to) {
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    for (int64_t frame = 0; frame < count; ++frame) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        *to++ = scale * static_cast<float>(from[(frame * pixels + pixel) * channels + channel]);
      }
    }
  }
}

template <int64_t kValue>
constexpr std::integral_constant<int64_t, kValue> kFixed;

template <typename T>
void Convert(const Frames& frames, float scale, const OpColumns& columns) {
  const int64_t pixels = frames.height * frames.width;
  const int64_t size = frames.count * pixels * frames.channels;
  const T* from = columns.inputs[0]->As<T>().data();
  float* to = columns.outputs[0]->As<float>().data();
  for (int64_t row = 0; row < columns.batch; ++row, from += size, to += size) {
    if (frames.count == 1) {
      Interleave(from, kFixed<1>, size, kFixed<1>, scale, to);
    } else if (frames.channels > 1) {
      Interleave(from, frames.count, pixels, frames.channels, scale, to);
    } else if (frames.count == 3) {
      Interleave(from, kFixed<3>, pixels, kFixed<1>, scale, to);
    } else if (frames.count == 4) {
      Interleave(from, kFixed<4>, pixels, kFixed<1>, scale, to);
    } else {
      Interleave(from, frames.count, pixels, kFixed<1>, scale, to);
    }
  }
}

std::function<void()> Bind(const Json& attributes, const OpColumns& columns) {
  const auto run = columns.inputs[0]->dtype() == DType::kUint8 ? Convert<uint8_t> : Convert<float>;
  return [run, columns, frames = *FramesOf(columns.InputType(0), attributes),
          scale = BindScale(attributes, columns)] { run(frames, scale(), columns); };
}

const bool kRegistered = Registry<OpDefinition>::Add("image", {1, Signature, Bind});

}  // namespace
}  // namespace greenroom
