// Turns one small simulator into a built-in environment.
#pragma once

#include <concepts>
#include <memory>
#include <thread>
#include <vector>

#include "common/core/random.h"
#include "common/core/registry.h"
#include "common/os/clock.h"
#include "envs/builtin/pictures.h"
#include "envs/env_config.h"

namespace greenroom {

struct Outcome {
  double reward = 0;
  bool terminated = false;
};

// One environment's part of a batch's observations or actions.
template <typename Batch>
struct Leaves {
  template <typename T>
  auto At(std::string_view name) const {
    auto& column = columns.find(name)->second;
    const auto all = column.template As<T>();
    const size_t width = all.size() / column.shape().front();
    return all.subspan(index * width, width);
  }

  Batch& columns;
  size_t index;
};
using ObservationLeaves = Leaves<Columns>;
using ActionLeaves = Leaves<const Columns>;

template <typename S>
concept ObservesFloats = requires(S simulator, float* out) { simulator.Observe(out); };

// `Action` is int64_t for a discrete space, float for a box of one number, and else ActionLeaves.
// `Observe` fills floats or ObservationLeaves. `state` is a std::array of doubles that holds all
// that changes. A simulator may also have `Declare(Options)`, for its env_args.
template <typename S>
concept Simulator =
    requires(S simulator, Random& random, S::Action action, ObservationLeaves leaves) {
      { S::kMaxEpisodeSteps } -> std::convertible_to<int64_t>;
      { simulator.Spec() } -> std::same_as<EnvSpec>;
      simulator.Reset(random);
      { simulator.Step(action) } -> std::same_as<Outcome>;
      requires ObservesFloats<S> || requires { simulator.Observe(leaves); };
      simulator.state.data();
    };

template <Simulator S>
class SimulatorBatch final : public Environment {
 public:
  static absl::StatusOr<std::unique_ptr<Environment>> Make(const EnvConfig& config, int64_t size) {
    S prototype;
    const Options all;
    Options options = all.Section("env_args");
    if constexpr (requires { prototype.Declare(options); }) prototype.Declare(options);
    double step_seconds = 0;
    options.Add("step_seconds", step_seconds, "Sleeps in each step of the batch.").Between(0, 1);
    GR_ASSIGN_OR_RETURN(const Setting arguments, ParseYaml(ToYaml(config.arguments), ""));
    GR_RETURN_IF_ERROR(Within(config.name, options.Read(arguments)));
    auto batch = std::make_unique<SimulatorBatch>(
        prototype, size, config.max_episode_steps.value_or(S::kMaxEpisodeSteps), step_seconds);
    batch->name_ = config.name;
    return batch;
  }

  SimulatorBatch(const S& prototype, int64_t size, int64_t max_episode_steps,
                 double step_seconds = 0)
      : spec_(prototype.Spec()),
        simulators_(size, prototype),
        random_(size),
        steps_(size),
        max_steps_(max_episode_steps),
        step_time_(step_seconds) {}

  const EnvSpec& spec() const override { return spec_; }
  int64_t size() const override { return std::ssize(simulators_); }
  void Seed(int64_t index, uint64_t seed) override { random_[index] = Random(seed); }

  absl::Status Step(std::span<const Move> moves, const Columns& actions,
                    StepResult& result) override {
    if (step_time_.count() > 0) std::this_thread::sleep_for(step_time_);
    const auto action = ActionReader(actions);
    const auto observation = ObservationFinder(result.observations);
    for (size_t i = 0; i < simulators_.size(); ++i) {
      Outcome outcome;
      if (moves[i] == Move::kStep) {
        outcome = simulators_[i].Step(action(i));
        ++steps_[i];
      } else if (moves[i] == Move::kReset) {
        simulators_[i].Reset(random_[i]);
        steps_[i] = 0;
      }
      result.rewards[i] = static_cast<float>(outcome.reward);
      result.terminated[i] = outcome.terminated;
      result.truncated[i] = moves[i] == Move::kStep && steps_[i] >= max_steps_;
      if (moves[i] != Move::kIdle) simulators_[i].Observe(observation(i));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Columns> Save() const override {
    std::vector<double> states;
    for (const S& simulator : simulators_) {
      states.insert(states.end(), simulator.state.begin(), simulator.state.end());
    }
    return Columns{{"state", Column::Of(states)},
                   {"random", SaveRandom(random_)},
                   {"steps", Column::Of(steps_)}};
  }

  absl::Status Restore(const Columns& saved) override {
    GR_RETURN_IF_ERROR(CheckColumns(saved, SchemaOf(*Save())));
    auto value = saved.at("state").As<double>().begin();
    for (S& simulator : simulators_) {
      for (double& number : simulator.state) number = *value++;
    }
    RestoreRandom(saved.at("random"), random_);
    std::ranges::copy(saved.at("steps").As<int64_t>(), steps_.begin());
    return absl::OkStatus();
  }

  absl::Status SaveStates(std::span<const int64_t> indices,
                          std::span<std::string> states) override {
    for (size_t k = 0; k < indices.size(); ++k) {
      const int64_t i = indices[k];
      const State state = {simulators_[i].state, random_[i], steps_[i]};
      states[k].assign(reinterpret_cast<const char*>(&state), sizeof state);
    }
    return absl::OkStatus();
  }

  absl::Status LoadStates(std::span<const int64_t> indices,
                          std::span<const std::string_view> states) override {
    State state = {.random = random_.front()};
    for (size_t k = 0; k < indices.size(); ++k) {
      if (states[k].size() != sizeof state) return Damaged("that is not a state of ", name_);
      states[k].copy(reinterpret_cast<char*>(&state), sizeof state);
      const int64_t i = indices[k];
      simulators_[i].state = state.numbers;
      random_[i] = state.random;
      steps_[i] = state.steps;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Frame> Render(int64_t index) override {
    return DrawBuiltin(name_, simulators_[index].state);
  }

 private:
  struct State {
    decltype(S::state) numbers;
    Random random;
    int64_t steps;
  };

  // These two return a function of an environment's index.
  static auto ActionReader(const Columns& actions) {
    if constexpr (std::same_as<typename S::Action, ActionLeaves>) {
      return [&actions](size_t i) { return ActionLeaves{actions, i}; };
    } else {
      return [all = actions.at(kAction).template As<typename S::Action>()](size_t i) {
        return all[i];
      };
    }
  }

  auto ObservationFinder(Columns& observations) const {
    if constexpr (ObservesFloats<S>) {
      const std::span<float> all = observations.at(kObservation).As<float>();
      return [all, width = all.size() / simulators_.size()](size_t i) { return &all[i * width]; };
    } else {
      return [&observations](size_t i) { return ObservationLeaves{observations, i}; };
    }
  }

  const EnvSpec spec_;
  std::string name_;
  std::vector<S> simulators_;
  std::vector<Random> random_;
  std::vector<int64_t> steps_;
  int64_t max_steps_;
  Seconds step_time_;  // Stands in for a slow simulator.
};

template <Simulator S>
bool RegisterSimulator(std::string_view name) {
  return Registry<BuiltinEnvironment>::Add(name, {SimulatorBatch<S>::Make});
}

template <Simulator S>
bool RegisterProbe(std::string_view name) {
  return Registry<BuiltinEnvironment>::Add(name, {.make = SimulatorBatch<S>::Make, .probe = true});
}

}  // namespace greenroom
