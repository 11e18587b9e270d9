#include "policy/acting/actions.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace greenroom {

bool IsBounded(const Space& space, size_t element) {
  constexpr float kAsGoodAsInfinite = 1e30F;
  return space.Low(element) > -kAsGoodAsInfinite && space.High(element) < kAsGoodAsInfinite;
}

void ToEnvironmentActions(const std::vector<Space>& spaces, const Columns& policy_actions,
                          Columns& environment_actions) {
  for (const Space& space : spaces) {
    const Column& source = policy_actions.at(space.name);
    Column& target = environment_actions.at(space.name);
    if (space.discrete()) {
      std::ranges::transform(source.As<int64_t>(), target.As<int64_t>().begin(),
                             [&](int64_t index) { return space.start + index; });
      continue;
    }
    const size_t width = ElementCount(space.type.shape);
    if (space.multi_discrete()) {
      const std::span<const int64_t> indices = source.As<int64_t>();
      const std::span<int64_t> values = target.As<int64_t>();
      for (size_t i = 0; i < indices.size(); ++i) values[i] = space.starts[i % width] + indices[i];
      continue;
    }
    const std::span<const float> from = source.As<float>();
    const std::span<float> to = target.As<float>();
    for (size_t element = 0; element < width; ++element) {
      const float low = space.Low(element);
      const float high = space.High(element);
      const bool bounded = IsBounded(space, element);
      const float middle = bounded ? (low + high) / 2 : 0;
      const float reach = bounded ? (high - low) / 2 : 1;
      for (size_t i = element; i < from.size(); i += width) {
        to[i] = std::clamp(middle + reach * from[i], low, high);
      }
    }
  }
}

void ToPolicyActions(const std::vector<Space>& spaces, const Columns& environment_actions,
                     Columns& policy_actions) {
  for (const Space& space : spaces) {
    Column& column = policy_actions.at(space.name) = environment_actions.at(space.name);
    const size_t width = ElementCount(space.type.shape);
    if (space.kind != Space::Kind::kBox) {
      for (size_t i = 0; int64_t& value : column.As<int64_t>())
        value -= space.discrete() ? space.start : space.starts[i++ % width];
      continue;
    }
    for (size_t i = 0; float& value : column.As<float>()) {
      const size_t element = i++ % width;
      if (!IsBounded(space, element)) continue;
      const float low = space.Low(element);
      const float high = space.High(element);
      value = high > low ? std::clamp((2 * value - (low + high)) / (high - low), -1.0F, 1.0F) : 0;
    }
  }
}

double ToNative(const Space& box, size_t element, float action) {
  if (!box.native) return action;
  const double value = box.native->whole() ? std::nearbyint(action) : action;
  return std::min(std::max(value, box.native->Low(element)), box.native->High(element));
}

float ToNativeFloat(const Space& box, size_t element, float action) {
  if (!box.native) return action;
  constexpr double kMost = std::numeric_limits<float>::max();
  const auto near = static_cast<float>(std::clamp(ToNative(box, element, action), -kMost, kMost));
  if (near > box.native->High(element)) return std::nextafter(near, -INFINITY);
  return near < box.native->Low(element) ? std::nextafter(near, INFINITY) : near;
}

}  // namespace greenroom
