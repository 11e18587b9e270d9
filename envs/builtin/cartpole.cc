// Balance a pole on a cart (Barto, Sutton and Anderson, 1983), as Gymnasium's CartPole-v1.
#include <array>
#include <cmath>
#include <numbers>

#include "envs/builtin/simulator.h"

namespace greenroom {
namespace {

struct CartPole {
  using Action = int64_t;
  static constexpr int64_t kMaxEpisodeSteps = 500;
  static constexpr double kGravity = 9.8;
  static constexpr double kPoleMass = 0.1;
  static constexpr double kTotalMass = 1.1;
  static constexpr double kHalfLength = 0.5;
  static constexpr double kPush = 10;
  static constexpr double kSeconds = 0.02;
  static constexpr double kMaxPosition = 2.4;
  static constexpr double kMaxAngle = 12 * std::numbers::pi / 180;

  void Declare(Options options) {
    options.Add("velocities", shows_velocities, "Without them, the task needs a memory.");
  }

  EnvSpec Spec() const {
    constexpr auto kPosition = static_cast<float>(2 * kMaxPosition);
    constexpr auto kAngle = static_cast<float>(2 * kMaxAngle);
    return {
        {shows_velocities ? Space::Box(kObservation, {-kPosition, -INFINITY, -kAngle, -INFINITY},
                                       {kPosition, INFINITY, kAngle, INFINITY})
                          : Space::Box(kObservation, {-kPosition, -kAngle}, {kPosition, kAngle})},
        {Space::Discrete(kAction, 2)}};
  }

  void Reset(Random& random) {
    for (double& value : state) value = random.Uniform(-0.05, 0.05);
  }

  // The pole magnifies any rounding, so products are grouped as they are in Gymnasium.
  Outcome Step(Action action) {
    auto& [position, speed, angle, spin] = state;
    const double sine = std::sin(angle);
    const double cosine = std::cos(angle);
    const double drive =
        ((action == 1 ? kPush : -kPush) + kPoleMass * kHalfLength * (spin * spin) * sine) /
        kTotalMass;
    const double spin_rate = (kGravity * sine - cosine * drive) /
                             (kHalfLength * (4.0 / 3 - kPoleMass * (cosine * cosine) / kTotalMass));
    position += kSeconds * speed;
    speed += kSeconds * (drive - kPoleMass * kHalfLength * spin_rate * cosine / kTotalMass);
    angle += kSeconds * spin;
    spin += kSeconds * spin_rate;
    return {1, std::abs(position) > kMaxPosition || std::abs(angle) > kMaxAngle};
  }

  void Observe(float* out) const {
    for (size_t i = 0; i < state.size(); i += shows_velocities ? 1 : 2)
      *out++ = static_cast<float>(state[i]);
  }

  std::array<double, 4> state{};
  bool shows_velocities = true;
};

const bool kRegistered = RegisterSimulator<CartPole>("cartpole");

}  // namespace
}  // namespace greenroom
