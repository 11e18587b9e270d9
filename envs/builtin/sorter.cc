// A probe of structured spaces. Each step shows a parcel, and earns 1 if the action names the
// corner of the photo that its stamp is in, the zone on its label, and whether it is heavy. So
// every leaf of the observation and every element of the action has to work.
#include <algorithm>
#include <array>

#include "envs/builtin/simulator.h"

namespace greenroom {
namespace {

struct Sorter {
  using Action = ActionLeaves;
  static constexpr int64_t kParcels = 5;
  static constexpr int64_t kMaxEpisodeSteps = kParcels + 1;
  static constexpr int64_t kSide = 8;  // Of the photo.
  static constexpr int64_t kZones = 3;
  static constexpr double kHeavy = 20;
  static constexpr const char* kPhoto = "obs/photo";
  static constexpr const char* kZone = "obs/label/zone";
  static constexpr const char* kKilograms = "obs/label/kilograms";

  enum Fact : uint8_t { kStampX, kStampY, kParcelZone, kParcelKilograms, kFacts };

  static EnvSpec Spec() {
    return {{Space::Box(kKilograms, {0}, {2 * kHeavy}), Space::Discrete(kZone, kZones),
             Space::Bytes(kPhoto, {kSide, kSide})},
            {Space::MultiDiscrete(kAction, {4, kZones, 2})}};
  }

  // Draws the whole episode. The state ends with the count of parcels sorted.
  void Reset(Random& random) {
    const auto draw = [&](int64_t count) { return static_cast<double>(random.Below(count)); };
    for (int64_t i = 0; i < kParcels; ++i) {
      double* parcel = &state[i * kFacts];
      parcel[kStampX] = draw(kSide / 2);
      parcel[kStampY] = draw(kSide / 2);
      parcel[kParcelZone] = draw(kZones);
      parcel[kParcelKilograms] = kHeavy + (2 * draw(2) - 1) * random.Uniform(0.2 * kHeavy, kHeavy);
    }
    state.back() = 0;
  }

  Outcome Step(const Action& action) {
    const std::array<int64_t, 3> wanted = {2 * (Whole(kStampY) / 2) + Whole(kStampX) / 2,
                                           Whole(kParcelZone),
                                           static_cast<int64_t>(Read(kParcelKilograms) > kHeavy)};
    const bool right = std::ranges::equal(action.At<int64_t>(kAction), wanted);
    return {right ? 1.0 : 0.0, ++state.back() >= kParcels};
  }

  // The stamp is two pixels square.
  void Observe(const ObservationLeaves& out) const {
    const std::span<uint8_t> photo = out.At<uint8_t>(kPhoto);
    for (int64_t i = 0; i < kSide * kSide; ++i) {
      photo[i] = i / kSide / 2 == Whole(kStampY) && i % kSide / 2 == Whole(kStampX) ? UINT8_MAX : 0;
    }
    out.At<int64_t>(kZone)[0] = Whole(kParcelZone);
    out.At<float>(kKilograms)[0] = static_cast<float>(Read(kParcelKilograms));
  }

  double Read(Fact fact) const {
    return state[std::clamp<int64_t>(static_cast<int64_t>(state.back()), 0, kParcels - 1) * kFacts +
                 fact];
  }
  int64_t Whole(Fact fact) const { return static_cast<int64_t>(Read(fact)); }

  std::array<double, kParcels * kFacts + 1> state{};
};

const bool kRegistered = RegisterProbe<Sorter>("sorter");

}  // namespace
}  // namespace greenroom
