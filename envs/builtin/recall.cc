// A probe of memory. The first observation shows a coin, and the last action earns 1 for naming it
// and -1 if not. No later observation depends on the coin or on an action, so a policy that sees
// only the latest one earns 0 on average, whatever it does.
#include <array>

#include "envs/builtin/simulator.h"

namespace greenroom {
namespace {

struct Recall {
  using Action = int64_t;
  static constexpr int64_t kMaxEpisodeSteps = 1001;

  void Declare(Options options) {
    options.Add("delay", delay, "Steps from the coin to the question.")
        .Between(1, kMaxEpisodeSteps - 1);
  }

  // The coin, and whether this step is the question.
  static EnvSpec Spec() {
    return {{Space::Box(kObservation, {-1, 0}, {1, 1})}, {Space::Discrete(kAction, 2)}};
  }

  void Reset(Random& random) { state = {random.Below(2) == 0 ? -1.0 : 1.0, 0}; }

  Outcome Step(Action action) {
    auto& [coin, step] = state;
    if (step++ < static_cast<double>(delay)) return {};
    return {action == 0 ? -coin : coin, true};
  }

  void Observe(float* out) const {
    const auto& [coin, step] = state;
    out[0] = step == 0 ? static_cast<float>(coin) : 0;
    out[1] = step == static_cast<double>(delay) ? 1 : 0;
  }

  std::array<double, 2> state{};
  int64_t delay = 6;
};

const bool kRegistered = RegisterProbe<Recall>("recall");

}  // namespace
}  // namespace greenroom
