// Swing a two-link arm above a line by driving its elbow (Sutton, 1996), as Gymnasium's Acrobot-v1.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "envs/builtin/simulator.h"

namespace greenroom {
namespace {

using std::numbers::pi;

struct Acrobot {
  using Action = int64_t;
  using State = std::array<double, 4>;  // Shoulder and elbow angles, then their spins.
  static constexpr int64_t kMaxEpisodeSteps = 500;
  static constexpr double kGravity = 9.8;
  static constexpr double kSeconds = 0.2;
  static constexpr double kMaxShoulderSpin = 4 * pi;
  static constexpr double kMaxElbowSpin = 9 * pi;

  static EnvSpec Spec() {
    constexpr auto kShoulder = static_cast<float>(kMaxShoulderSpin);
    constexpr auto kElbow = static_cast<float>(kMaxElbowSpin);
    return {{Space::Box(kObservation, {-1, -1, -1, -1, -kShoulder, -kElbow},
                        {1, 1, 1, 1, kShoulder, kElbow})},
            {Space::Discrete(kAction, 3)}};
  }

  // The equations of motion for links of unit mass, length and inertia, weighted at their middles.
  static State Rates(const State& at, double torque) {
    const auto [shoulder, elbow, shoulder_spin, elbow_spin] = at;
    const double arm_inertia = 3.5 + std::cos(elbow);
    const double coupling = 1.25 + 0.5 * std::cos(elbow);
    const double elbow_load = 0.5 * kGravity * std::sin(shoulder + elbow);
    const double shoulder_load =
        -std::sin(elbow) * elbow_spin * (0.5 * elbow_spin + shoulder_spin) +
        1.5 * kGravity * std::sin(shoulder) + elbow_load;
    const double elbow_rate = (torque + coupling / arm_inertia * shoulder_load -
                               0.5 * shoulder_spin * shoulder_spin * std::sin(elbow) - elbow_load) /
                              (1.25 - coupling * coupling / arm_inertia);
    return {shoulder_spin, elbow_spin, -(coupling * elbow_rate + shoulder_load) / arm_inertia,
            elbow_rate};
  }

  static State Advanced(State from, const State& rates, double seconds) {
    for (size_t i = 0; i < from.size(); ++i) from[i] += seconds * rates[i];
    return from;
  }

  void Reset(Random& random) {
    for (double& value : state) value = random.Uniform(-0.1, 0.1);
  }

  // One step of fourth-order Runge-Kutta.
  Outcome Step(Action action) {
    const auto torque = static_cast<double>(action - 1);
    const State k1 = Rates(state, torque);
    const State k2 = Rates(Advanced(state, k1, kSeconds / 2), torque);
    const State k3 = Rates(Advanced(state, k2, kSeconds / 2), torque);
    const State k4 = Rates(Advanced(state, k3, kSeconds), torque);
    for (size_t i = 0; i < state.size(); ++i) {
      state[i] += kSeconds / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]);
    }
    auto& [shoulder, elbow, shoulder_spin, elbow_spin] = state;
    shoulder = std::remainder(shoulder, 2 * pi);
    elbow = std::remainder(elbow, 2 * pi);
    shoulder_spin = std::clamp(shoulder_spin, -kMaxShoulderSpin, kMaxShoulderSpin);
    elbow_spin = std::clamp(elbow_spin, -kMaxElbowSpin, kMaxElbowSpin);
    const bool above = -std::cos(shoulder) - std::cos(shoulder + elbow) > 1;
    return {above ? 0.0 : -1.0, above};
  }

  void Observe(float* out) const {
    std::ranges::copy(std::array{std::cos(state[0]), std::sin(state[0]), std::cos(state[1]),
                                 std::sin(state[1]), state[2], state[3]},
                      out);
  }

  State state{};
};

const bool kRegistered = RegisterSimulator<Acrobot>("acrobot");

}  // namespace
}  // namespace greenroom
