// Rock a weak car out of a valley (Moore, 1990), as Gymnasium's MountainCar-v0 and
// MountainCarContinuous-v0.
#include <algorithm>
#include <array>
#include <cmath>

#include "envs/builtin/simulator.h"

namespace greenroom {
namespace {

struct Valley {
  static constexpr double kLeftWall = -1.2;
  static constexpr double kRightWall = 0.6;
  static constexpr double kMaxSpeed = 0.07;

  static Space Observations() { return Space::Box(kObservation, {-1.2F, -0.07F}, {0.6F, 0.07F}); }

  void Declare(Options options) {
    options.Add("goal_velocity", goal_speed, "The least speed with which to reach the flag.");
  }

  void Reset(Random& random) { state = {random.Uniform(-0.6, -0.4), 0}; }

  // Returns whether the car has reached the flag.
  bool Drive(double push, double flag) {
    auto& [position, speed] = state;
    speed = std::clamp(speed + push - 0.0025 * std::cos(3 * position), -kMaxSpeed, kMaxSpeed);
    position = std::clamp(position + speed, kLeftWall, kRightWall);
    if (position == kLeftWall && speed < 0) speed = 0;
    return position >= flag && speed >= goal_speed;
  }

  void Observe(float* out) const { std::ranges::copy(state, out); }

  std::array<double, 2> state{};
  double goal_speed = 0;
};

struct MountainCar : Valley {
  using Action = int64_t;
  static constexpr int64_t kMaxEpisodeSteps = 200;

  static EnvSpec Spec() { return {{Observations()}, {Space::Discrete(kAction, 3)}}; }

  Outcome Step(Action action) { return {-1, Drive(0.001 * static_cast<double>(action - 1), 0.5)}; }
};

struct ContinuousMountainCar : Valley {
  using Action = float;
  static constexpr int64_t kMaxEpisodeSteps = 999;

  static EnvSpec Spec() { return {{Observations()}, {Space::Box(kAction, {-1}, {1})}}; }

  Outcome Step(Action action) {
    const bool arrived = Drive(0.0015 * std::clamp(action, -1.0F, 1.0F), 0.45);
    return {(arrived ? 100 : 0) - 0.1 * action * action, arrived};
  }
};

const bool kRegistered = RegisterSimulator<MountainCar>("mountain_car") &&
                         RegisterSimulator<ContinuousMountainCar>("mountain_car_continuous");

}  // namespace
}  // namespace greenroom
