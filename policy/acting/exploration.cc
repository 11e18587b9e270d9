#include "policy/acting/exploration.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "policy/acting/local_policy.h"
#include "policy/acting/mask.h"
#include "policy/acting/remote_policy.h"

namespace greenroom {
namespace {

// Changes the inner policy's actions, one environment at a time.
class Wrapper : public Policy {
 public:
  Wrapper(std::unique_ptr<Policy> inner, ExplorationOptions options, int64_t batch, uint64_t seed)
      : options_(std::move(options)), inner_(std::move(inner)) {
    for (uint64_t i = 0; std::cmp_less(i, batch); ++i) random_.emplace_back(DeriveSeed({seed, i}));
  }

  absl::Status Load(std::shared_ptr<const PolicyFile> file) override {
    file_ = file;
    return inner_->Load(std::move(file));
  }

  void SetStanding(const Standing& standing) override {
    standing_ = standing;
    inner_->SetStanding(standing);
  }

  void SetExploration(const ExplorationOptions& options) override {
    options_ = options;
    inner_->SetExploration(options);
  }

  absl::StatusOr<Columns*> Act(const Columns& observations,
                               std::span<const uint8_t> episode_starts) override {
    GR_ASSIGN_OR_RETURN(outputs_, inner_->Act(observations, episode_starts));
    actions_ = &outputs_->at(space().name);
    for (int64_t i = 0; i < batch(); ++i) {
      Change(i, episode_starts[i] != 0, random_[i]);
      if (space().discrete()) continue;
      for (float& value : Box(i)) value = std::clamp(value, -1.0F, 1.0F);
    }
    return outputs_;
  }

  void Follow(const Columns& values) override { inner_->Follow(values); }

  Columns Save() const override {
    Columns state = {{"random", SaveRandom(random_)}, {"memory", Column::Of(memory_)}};
    Nest("inner", inner_->Save(), state);
    return state;
  }

  // A resumed run may explore in another way, and then starts afresh.
  absl::Status Restore(const Columns& state) override {
    if (!CheckColumns(state, {{"random", SaveRandom(random_).type()}}).ok() ||
        !state.contains("memory")) {
      return absl::OkStatus();
    }
    RestoreRandom(state.at("random"), random_);
    memory_.assign(state.at("memory").As<float>().begin(), state.at("memory").As<float>().end());
    return inner_->Restore(Part("inner", state));
  }

 protected:
  virtual void Change(int64_t index, bool episode_starts, Random& random) = 0;

  int64_t batch() const { return std::ssize(random_); }
  const Space& space() const { return file_->description.spec.actions.front(); }
  int64_t& Discrete(int64_t index) { return actions_->As<int64_t>()[index]; }
  std::span<float> Box(int64_t index) { return RowOf(actions_->As<float>(), index); }
  std::span<float> Scores(int64_t index) {
    return RowOf(outputs_->at(file_->description.heads.front().parameters.front()).As<float>(),
                 index);
  }
  // Numbers that are kept from step to step.
  std::span<float> Memory(int64_t index, int64_t width) {
    if (std::ssize(memory_) != batch() * width) memory_.assign(batch() * width, 0);
    return std::span(memory_).subspan(index * width, width);
  }

  // Takes a discrete action, if the mask allows it.
  bool Choose(int64_t index, int64_t action) {
    const bool allowed = Scores(index)[action] != kMaskedScore;
    if (allowed) Discrete(index) = action;
    return allowed;
  }

  void DrawUniformly(int64_t index, Random& random) {
    if (space().discrete()) {
      const std::span<const float> scores = Scores(index);
      auto allowed =
          std::views::iota(int64_t{0}, space().count) |
          std::views::filter([&](int64_t action) { return scores[action] != kMaskedScore; });
      const int64_t count = std::ranges::distance(allowed);
      if (count > 0) Discrete(index) = *std::ranges::next(allowed.begin(), random.Below(count));
    } else {
      for (float& value : Box(index)) value = static_cast<float>(random.Uniform(-1, 1));
    }
  }

  ExplorationOptions options_;
  Standing standing_;

 private:
  std::span<float> RowOf(std::span<float> all, int64_t index) const {
    return all.subspan(index * HeadWidth(space()), HeadWidth(space()));
  }

  std::unique_ptr<Policy> inner_;
  std::vector<Random> random_;
  std::vector<float> memory_;
  std::shared_ptr<const PolicyFile> file_;
  Columns* outputs_ = nullptr;
  Column* actions_ = nullptr;
};

// Takes a random action by chance, and may hold it for some steps (Dabney et al., 2021).
class Straying : public Wrapper {
 public:
  using Wrapper::Wrapper;

 private:
  virtual double Epsilon(int64_t index) const = 0;

  void Change(int64_t index, bool episode_starts, Random& random) override {
    const std::span<float> memory = Memory(index, HeadWidth(space()) + 1);
    const std::span<float> held = memory.subspan(1);
    float& steps_left = memory.front();
    if (steps_left >= 1 && !episode_starts && Repeat(index, held)) {
      --steps_left;
      return;
    }
    steps_left = 0;
    if (random.Uniform() >= Epsilon(index)) return;
    DrawUniformly(index, random);
    if (options_.longest_hold == 1) return;
    const double steps = std::floor(1 / (1 - random.Uniform()));  // n or more, with the chance 1/n.
    steps_left =
        static_cast<float>(std::min(steps, static_cast<double>(options_.longest_hold)) - 1);
    if (space().discrete()) {
      held.front() = static_cast<float>(Discrete(index));
    } else {
      std::ranges::copy(Box(index), held.begin());
    }
  }

  // False if a mask now rules the action out.
  bool Repeat(int64_t index, std::span<const float> held) {
    if (space().discrete()) return Choose(index, std::llround(held.front()));
    std::ranges::copy(held, Box(index).begin());
    return true;
  }
};

struct EpsilonGreedy final : Straying {
  using Straying::Straying;
  double Epsilon(int64_t /*index*/) const override {
    return options_.epsilon.At(standing_.env_steps);
  }
};

// An actor's environments are spread over the whole ladder.
struct Ladder final : Straying {
  using Straying::Straying;
  double Epsilon(int64_t index) const override {
    return LadderEpsilon(options_, index * standing_.actors + standing_.rank,
                         batch() * standing_.actors);
  }
};

// The Gumbel-max trick, which needs no care over large scores.
struct Boltzmann final : Wrapper {
  using Wrapper::Wrapper;
  void Change(int64_t index, bool /*episode_starts*/, Random& random) override {
    const double temperature = options_.temperature.At(standing_.env_steps);
    const std::span<const float> scores = Scores(index);
    double best = -INFINITY;
    for (int64_t action = 0; action < std::ssize(scores); ++action) {
      const double score = scores[action] - temperature * std::log(-std::log(random.Uniform()));
      if (score <= best) continue;
      best = score;
      Discrete(index) = action;
    }
  }
};

struct Gaussian final : Wrapper {
  using Wrapper::Wrapper;
  void Change(int64_t index, bool /*episode_starts*/, Random& random) override {
    for (float& value : Box(index))
      value += static_cast<float>(options_.stddev.At(standing_.env_steps) * random.Normal());
  }
};

struct OrnsteinUhlenbeck final : Wrapper {
  using Wrapper::Wrapper;
  void Change(int64_t index, bool episode_starts, Random& random) override {
    const double kept = episode_starts ? 0 : 1 - options_.damping;
    const std::span<float> noise = Memory(index, HeadWidth(space()));
    const std::span<float> action = Box(index);
    for (size_t i = 0; i < action.size(); ++i) {
      noise[i] = static_cast<float>(kept * noise[i] +
                                    options_.stddev.At(standing_.env_steps) * random.Normal());
      action[i] += noise[i];
    }
  }
};

struct Uniform final : Wrapper {
  using Wrapper::Wrapper;
  void Change(int64_t index, bool /*episode_starts*/, Random& random) override {
    DrawUniformly(index, random);
  }
};

struct WarmUp final : Wrapper {
  using Wrapper::Wrapper;
  void Change(int64_t index, bool /*episode_starts*/, Random& random) override {
    if (standing_.env_steps < options_.random_steps) DrawUniformly(index, random);
  }
};

struct Fixed final : Wrapper {
  using Wrapper::Wrapper;
  void Change(int64_t index, bool /*episode_starts*/, Random& /*random*/) override {
    if (space().discrete()) {
      Choose(index, std::llround(options_.action.front()));
    } else {
      std::ranges::copy(options_.action, Box(index).begin());
    }
  }
};

template <typename T>
std::unique_ptr<Policy> Wrap(std::unique_ptr<Policy> inner, const ExplorationOptions& options,
                             int64_t batch, uint64_t seed) {
  return std::make_unique<T>(std::move(inner), options, batch, seed);
}

const auto& Wrappers() {
  static const auto* wrappers =
      new std::map<std::string, decltype(&Wrap<Fixed>)>{{"epsilon", Wrap<EpsilonGreedy>},
                                                        {"ladder", Wrap<Ladder>},
                                                        {"boltzmann", Wrap<Boltzmann>},
                                                        {"gaussian", Wrap<Gaussian>},
                                                        {"ou", Wrap<OrnsteinUhlenbeck>},
                                                        {"uniform", Wrap<Uniform>},
                                                        {"fixed", Wrap<Fixed>}};
  return *wrappers;
}

template <typename Inner>
std::unique_ptr<Policy> Seeded(std::unique_ptr<Inner> policy, int64_t batch, uint64_t seed) {
  for (int64_t i = 0; i < batch; ++i)
    policy->Seed(i, DeriveSeed({seed, static_cast<uint64_t>(i), kSeedActions}));
  return policy;
}

}  // namespace

void ExplorationOptions::Declare(Options options) {
  std::vector<std::string> kinds = {"policy", "greedy"};
  for (const auto& [name, wrap] : Wrappers()) kinds.push_back(name);
  options.Add("kind", kind, "How actors choose actions.").OneOf(kinds);
  options
      .Add("random_steps", random_steps,
           "The run's first steps are uniformly random, whatever the kind.")
      .AtLeast(0);
  options.Add("epsilon", epsilon, "For `epsilon`: the chance of a random action.")
      .Between(0, 1)
      .Live();
  options.Add("ladder_top", ladder_top, "For `ladder`: the highest ε.").Between(0, 1).Live();
  options
      .Add("ladder_power", ladder_power,
           "For `ladder`: the lowest ε is the highest to the power of 1 + this.")
      .AtLeast(0)
      .Live();
  options
      .Add("longest_hold", longest_hold,
           "For `epsilon` and `ladder`: a random action lasts n steps or more with the chance 1/n, "
           "up to this many.")
      .Between(1, 1e6);
  options.Add("temperature", temperature, "For `boltzmann`: divides the action values.")
      .Above(0)
      .Live();
  options.Add("stddev", stddev, "For `gaussian` and `ou`: of each step's new noise.")
      .AtLeast(0)
      .Live();
  options.Add("damping", damping, "For `ou`: the share of the noise that each step forgets.")
      .Between(0, 1)
      .Live();
  options.Add("action", action, "For `fixed`: a discrete action's index, or each number of a box.");
}

std::string ExplorationOptions::ToYaml() const { return OptionsToYaml(*this); }

absl::StatusOr<ExplorationOptions> ExplorationOptions::FromYaml(std::string_view text) {
  return OptionsFromYaml<ExplorationOptions>(text, "the exploration options");
}

absl::Status ExplorationOptions::Check(const Space& actions) const {
  if (actions.discrete() ? kind == "gaussian" || kind == "ou" : kind == "boltzmann") {
    return Invalid("exploration.kind ", kind, " does not suit the action space ",
                   actions.ToString());
  }
  if (kind != "fixed") return absl::OkStatus();
  const auto fits = [&](double value) {
    return actions.discrete() ? value == std::floor(value) && value >= 0 &&
                                    value < static_cast<double>(actions.count)
                              : std::abs(value) <= 1;
  };
  const int64_t size = ElementCount(actions.type.shape);
  if (std::ssize(action) == size && std::ranges::all_of(action, fits)) return absl::OkStatus();
  return Invalid("exploration.action must list ",
                 actions.discrete() ? absl::StrCat("one index below ", actions.count)
                                    : absl::StrCat(size, " numbers from -1 to 1"));
}

double LadderEpsilon(const ExplorationOptions& options, int64_t rank, int64_t count) {
  const double height =
      static_cast<double>(rank) / static_cast<double>(std::max<int64_t>(1, count - 1));
  return std::pow(options.ladder_top, 1 + options.ladder_power * height);
}

std::unique_ptr<Policy> MakeExploringPolicy(const ExplorationOptions& options, int64_t batch,
                                            uint64_t seed, InferenceLink* link) {
  using enum ActionChooser::Mode;
  const ActionChooser::Mode mode = options.kind == "policy" ? kSample : kLikeliest;
  std::unique_ptr<Policy> policy =
      link == nullptr ? Seeded(std::make_unique<LocalPolicy>(batch, mode), batch, seed)
                      : Seeded(std::make_unique<RemotePolicy>(batch, mode, *link), batch, seed);
  if (const auto wrapper = Wrappers().find(options.kind); wrapper != Wrappers().end()) {
    policy =
        wrapper->second(std::move(policy), options, batch, DeriveSeed({seed, kSeedExploration}));
  }
  if (options.random_steps == 0) return policy;
  return Wrap<WarmUp>(std::move(policy), options, batch, DeriveSeed({seed, kSeedWarmUp}));
}

}  // namespace greenroom
