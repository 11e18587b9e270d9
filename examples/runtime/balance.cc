// Balances a pole in this program's own simulation, with a policy that was trained on `cartpole`.
#include <array>
#include <cmath>
#include <iostream>

#include "greenroom/runtime.h"

namespace {

struct Cart {
  // Pushes to the left or the right for 20 ms.
  void Push(bool right) {
    constexpr float kSeconds = 0.02F;
    constexpr float kMass = 1.1F;
    constexpr float kPoleMass = 0.1F;
    constexpr float kHalfPole = 0.5F;
    const float force = right ? 10 : -10;
    const float sine = std::sin(angle);
    const float cosine = std::cos(angle);
    const float thrust = (force + kPoleMass * kHalfPole * spin * spin * sine) / kMass;
    const float turn = (9.8F * sine - cosine * thrust) /
                       (kHalfPole * (4.0F / 3 - kPoleMass * cosine * cosine / kMass));
    position += kSeconds * speed;
    speed += kSeconds * (thrust - kPoleMass * kHalfPole * turn * cosine / kMass);
    angle += kSeconds * spin;
    spin += kSeconds * turn;
  }

  bool Upright() const { return std::abs(position) < 2.4F && std::abs(angle) < 0.2094F; }

  float position = 0;
  float speed = 0;
  float angle = 0.04F;
  float spin = 0;
};

int Balance(const char* file) {
  greenroom::runtime::Policy policy(file);
  Cart cart;
  int steps = 0;
  for (; steps < 500 && cart.Upright(); ++steps) {
    policy.Observe("obs", std::array{cart.position, cart.speed, cart.angle, cart.spin});
    policy.Act();
    cart.Push(policy.DiscreteAction()[0] == 1);
  }
  return steps;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: balance POLICY_FILE\n";
    return 2;
  }
  try {
    const int steps = Balance(argv[1]);
    std::cout << "The pole stood for " << steps << " of 500 steps\n";
  } catch (const greenroom::runtime::Error& error) {
    std::cerr << "error: " << error.what() << "\n";
    return 1;
  }
}
