#include "envs/previous_step.h"

#include <cmath>

#include "envs/wrapper.h"

namespace greenroom {
namespace {

constexpr const char* kPrefix = "obs/previous_";

struct Echo {
  std::string action;
  Space space;
  Column none;  // One environment's, at an episode's start.
};

Echo EchoOf(const Space& action) {
  Echo echo = {action.name, action, Column(action.type)};
  Space& space = echo.space;
  space.name = kPrefix + action.name;
  if (space.discrete()) echo.none.As<int64_t>()[0] = space.start + space.count++;
  for (size_t i = 0; i < space.counts.size(); ++i)
    echo.none.As<int64_t>()[i] = space.starts[i] + space.counts[i]++;
  return echo;
}

class PreviousStep final : public EnvironmentWrapper {
 public:
  PreviousStep(std::unique_ptr<Environment> inner, bool action, bool reward)
      : EnvironmentWrapper(std::move(inner)), reward_(reward) {
    for (const Space& leaf : action ? spec_.actions : std::vector<Space>()) {
      spec_.observations.push_back(echoes_.emplace_back(EchoOf(leaf)).space);
    }
    if (reward) spec_.observations.push_back(Space::Box(kPreviousReward, {-INFINITY}, {INFINITY}));
  }

  absl::Status Step(std::span<const Move> moves, const Columns& actions,
                    StepResult& result) override {
    // The inner environment is shown only its own columns.
    Columns added;
    for (const Space& leaf :
         std::span(spec_.observations).subspan(inner_->spec().observations.size())) {
      added.insert(result.observations.extract(leaf.name));
    }
    absl::Status status = inner_->Step(moves, actions, result);
    result.observations.merge(added);
    for (int64_t i = 0; i < size(); ++i) {
      if (moves[i] == Move::kIdle && result.interrupted[i] == 0) continue;
      const bool stepped = moves[i] == Move::kStep && result.interrupted[i] == 0;
      for (const Echo& echo : echoes_) {
        const size_t bytes = echo.none.bytes().size();
        result.observations.at(echo.space.name)
            .SetRow(i, stepped ? actions.at(echo.action).bytes().substr(i * bytes, bytes)
                               : echo.none.bytes());
      }
      if (reward_) result.observations.at(kPreviousReward).As<float>()[i] = result.rewards[i];
    }
    return status;
  }

 private:
  std::vector<Echo> echoes_;
  const bool reward_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Environment>> WithPreviousStep(std::unique_ptr<Environment> inner,
                                                              bool action, bool reward) {
  auto wrapped = std::make_unique<PreviousStep>(std::move(inner), action, reward);
  const std::vector<Space>& leaves = wrapped->spec().observations;
  if (SchemaOf(leaves).size() < leaves.size()) {
    return Invalid("the observation already has a previous_action or a previous_reward of its own");
  }
  return wrapped;
}

}  // namespace greenroom
