// Swing a weak pendulum up and hold it there, as Gymnasium's Pendulum-v1.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "envs/builtin/simulator.h"

namespace greenroom {
namespace {

using std::numbers::pi;

struct Pendulum {
  using Action = float;
  static constexpr int64_t kMaxEpisodeSteps = 200;
  static constexpr float kMaxSpin = 8;
  static constexpr float kMaxTorque = 2;
  static constexpr double kSeconds = 0.05;

  static EnvSpec Spec() {
    return {{Space::Box(kObservation, {-1, -1, -kMaxSpin}, {1, 1, kMaxSpin})},
            {Space::Box(kAction, {-kMaxTorque}, {kMaxTorque})}};
  }

  void Declare(Options options) { options.Add("g", gravity, "Gravity."); }

  void Reset(Random& random) { state = {random.Uniform(-pi, pi), random.Uniform(-1, 1)}; }

  Outcome Step(Action action) {
    auto& [angle, spin] = state;
    const float torque = std::clamp(action, -kMaxTorque, kMaxTorque);
    const double tilt = std::remainder(angle, 2 * pi);
    const double cost = tilt * tilt + 0.1 * spin * spin + 0.001 * torque * torque;
    // The torque's term is rounded to float32, as in Gymnasium. The swing magnifies any difference.
    const float push = 3 * torque;
    spin += (1.5 * gravity * std::sin(angle) + push) * kSeconds;
    spin = std::clamp<double>(spin, -kMaxSpin, kMaxSpin);
    angle += spin * kSeconds;
    return {-cost, false};
  }

  void Observe(float* out) const {
    std::ranges::copy(std::array{std::cos(state[0]), std::sin(state[0]), state[1]}, out);
  }

  std::array<double, 2> state{};
  double gravity = 10;
};

const bool kRegistered = RegisterSimulator<Pendulum>("pendulum");

}  // namespace
}  // namespace greenroom
