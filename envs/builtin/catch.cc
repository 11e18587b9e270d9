// A probe of pixels. A ball falls at a slant and bounces off the walls, and a paddle on the floor
// earns 1 for catching it and -1 for missing. The screen is all that is observed.
#include <algorithm>
#include <array>
#include <cmath>

#include "envs/builtin/simulator.h"

namespace greenroom {
namespace {

struct Court {
  static constexpr int64_t kCells = 10;                // On each side.
  static constexpr int64_t kMaxEpisodeSteps = kCells;  // The ball lands a step before.
  static constexpr uint8_t kBall = 255;
  static constexpr uint8_t kPaddle = 128;

  void Declare(Options options) {
    options.Add("scale", scale, "Pixels on each side of a cell.").Between(1, 32);
    options.Add("border", border, "Blank pixels around the court.").Between(0, 32);
  }

  int64_t side() const { return kCells * scale + 2 * border; }
  Space Screen() const { return Space::Bytes(kObservation, {side(), side()}); }

  void Reset(Random& random) {
    const auto draw = [&](int64_t count) { return static_cast<double>(random.Below(count)); };
    state = {draw(kCells), 0, draw(3) - 1, 1 + draw(kCells - 2)};
  }

  // The paddle is three cells wide, and moves up to one cell a step.
  Outcome Play(double push) {
    auto& [x, y, slant, paddle] = state;
    paddle = std::clamp<double>(paddle + push, 1, kCells - 2);
    if (x + slant < 0 || x + slant >= kCells) slant = -slant;
    x += slant;
    y = std::min<double>(y + 1, kCells - 1);
    if (y < kCells - 1) return {};
    return {std::abs(x - std::round(paddle)) <= 1 ? 1.0 : -1.0, true};
  }

  void Observe(const ObservationLeaves& out) const {
    const std::span<uint8_t> screen = out.At<uint8_t>(kObservation);
    const auto paint = [&](double x, double y, uint8_t shade) {
      const auto pixel = [&](double cell) {
        return std::clamp<int64_t>(std::llround(cell), 0, kCells - 1) * scale + border;
      };
      for (int64_t row = pixel(y); row < pixel(y) + scale; ++row) {
        std::ranges::fill(screen.subspan(row * side() + pixel(x), scale), shade);
      }
    };
    const auto& [x, y, slant, paddle] = state;
    std::ranges::fill(screen, 0);
    for (const double offset : {-1, 0, 1}) paint(paddle + offset, kCells - 1, kPaddle);
    paint(x, y, kBall);
  }

  std::array<double, 4> state{};
  int64_t scale = 1;
  int64_t border = 0;
};

struct Catch : Court {
  using Action = int64_t;

  EnvSpec Spec() const { return {{Screen()}, {Space::Discrete(kAction, 3)}}; }
  Outcome Step(Action action) { return Play(static_cast<double>(action - 1)); }
};

struct ContinuousCatch : Court {
  using Action = float;

  EnvSpec Spec() const { return {{Screen()}, {Space::Box(kAction, {-1}, {1})}}; }
  Outcome Step(Action action) { return Play(std::clamp(action, -1.0F, 1.0F)); }
};

const bool kRegistered =
    RegisterProbe<Catch>("catch") && RegisterProbe<ContinuousCatch>("catch_continuous");

}  // namespace
}  // namespace greenroom
