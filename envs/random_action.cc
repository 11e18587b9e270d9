#include "envs/random_action.h"

#include <algorithm>

namespace greenroom {
namespace {

// One of the `count` choices that the next flags of `mask` allow.
int64_t DrawChoice(int64_t count, std::span<const uint8_t>& mask, Random& random) {
  const std::span<const uint8_t> flags = mask.first(mask.empty() ? 0 : count);
  mask = mask.subspan(flags.size());
  const int64_t allowed = std::ssize(flags) - std::ranges::count(flags, 0);
  if (allowed == 0) return random.Below(count);
  int64_t to_skip = random.Below(allowed);
  return std::ranges::find_if(flags, [&](uint8_t flag) { return flag != 0 && to_skip-- == 0; }) -
         flags.begin();
}

// An open side ends 2 from the other, or 1 from 0.
float DrawNumber(float low, float high, Random& random) {
  constexpr float kAsGoodAsInfinite = 1e30F;
  if (low < -kAsGoodAsInfinite) low = high > kAsGoodAsInfinite ? -1 : high - 2;
  if (high > kAsGoodAsInfinite) high = low + 2;
  return static_cast<float>(random.Uniform(low, high));
}

}  // namespace

void DrawAction(const std::vector<Space>& spaces, std::span<const uint8_t> mask, Random& random,
                Columns& actions, int64_t row) {
  for (const Space& space : spaces) {
    Column& column = actions.at(space.name);
    const size_t width = ElementCount(space.type.shape);
    for (size_t k = 0; k < width; ++k) {
      if (space.kind == Space::Kind::kBox) {
        column.As<float>()[row * width + k] = DrawNumber(space.Low(k), space.High(k), random);
      } else {
        column.As<int64_t>()[row * width + k] =
            space.discrete() ? space.start + DrawChoice(space.count, mask, random)
                             : space.starts[k] + DrawChoice(space.counts[k], mask, random);
      }
    }
  }
}

}  // namespace greenroom
