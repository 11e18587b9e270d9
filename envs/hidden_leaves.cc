#include "envs/hidden_leaves.h"

#include <numeric>

#include "common/core/limits.h"
#include "common/core/text.h"
#include "envs/wrapper.h"

namespace greenroom {
namespace {

bool IsNamed(const Space& leaf, const std::string& name) {
  return leaf.name != kMask && IsWithin(leaf.name, absl::StrCat(kObservation, "/", name));
}

bool IsAmong(const Space& leaf, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, std::bind_front(IsNamed, leaf));
}

absl::Status CheckNames(const EnvSpec& spec, const std::vector<std::string>& names) {
  std::vector<std::string> known;
  for (const Space& leaf : spec.observations) {
    if (leaf.name != kMask && leaf.name != kObservation)
      known.push_back(leaf.name.substr(leaf.name.find('/') + 1));
  }
  for (const std::string& name : names) {
    const auto is_named = [&](const Space& leaf) { return IsNamed(leaf, name); };
    if (std::ranges::any_of(spec.observations, is_named)) continue;
    return Invalid("the observation has no leaf '", Excerpt(name), "'; ",
                   known.empty() ? "it must be a Dict or a Tuple" : Suggest(name, known));
  }
  return absl::OkStatus();
}

int64_t WidthOf(const Space& leaf) {
  if (leaf.kind == Space::Kind::kBox) return ElementCount(leaf.type.shape);
  return std::accumulate(leaf.counts.begin(), leaf.counts.end(), leaf.count);
}

// Writes one environment's `leaf` into `numbers`, which are 0.
void Flatten(const Space& leaf, const Column& column, size_t index, std::span<float> numbers) {
  const size_t size = ElementCount(leaf.type.shape);
  if (leaf.type.dtype == DType::kFloat32) {
    std::ranges::copy(column.As<float>().subspan(index * size, size), numbers.begin());
  } else if (leaf.type.dtype == DType::kUint8) {
    std::ranges::copy(column.As<uint8_t>().subspan(index * size, size), numbers.begin());
  } else if (leaf.discrete()) {
    numbers[column.As<int64_t>()[index] - leaf.start] = 1;
  } else {
    for (size_t k = 0; k < size; numbers = numbers.subspan(leaf.counts[k++]))
      numbers[column.As<int64_t>()[index * size + k] - leaf.starts[k]] = 1;
  }
}

class HiddenLeaves final : public EnvironmentWrapper {
 public:
  HiddenLeaves(std::unique_ptr<Environment> inner, const EnvConfig& config)
      : EnvironmentWrapper(std::move(inner)) {
    std::erase_if(spec_.observations, [&](const Space& leaf) {
      const bool for_critic = IsAmong(leaf, config.critic_only);
      if (!for_critic && !IsAmong(leaf, config.ignore)) return false;
      hidden_[leaf.name] = Column(leaf.type.Batched({size()}));
      if (IsWithin(leaf.name, kDesiredGoal)) spec_.goals = false;
      if (for_critic && config.trains)
        spec_.critic_state += WidthOf(for_critic_.emplace_back(leaf));
      return true;
    });
  }

  absl::Status Step(std::span<const Move> moves, const Columns& actions,
                    StepResult& result) override {
    // The inner environment is shown its own columns, and no others.
    Columns& shown = result.observations;
    auto state = shown.extract(kCriticState);
    shown.merge(hidden_);
    absl::Status status = inner_->Step(moves, actions, result);
    for (const Space& leaf : inner_->spec().observations) {
      if (std::ranges::count(spec_.observations, leaf.name, &Space::name) == 0)
        hidden_.insert(shown.extract(leaf.name));
    }
    for (size_t i = 0; status.ok() && state && i < moves.size(); ++i) {
      if (moves[i] != Move::kIdle || result.interrupted[i] != 0) Join(i, state.mapped());
    }
    shown.insert(std::move(state));
    return status;
  }

 private:
  void Join(size_t index, Column& state) const {
    std::span<float> numbers =
        state.As<float>().subspan(index * spec_.critic_state, spec_.critic_state);
    std::ranges::fill(numbers, 0);
    for (const Space& leaf : for_critic_) {
      Flatten(leaf, hidden_.at(leaf.name), index, numbers);
      numbers = numbers.subspan(WidthOf(leaf));
    }
  }

  Columns hidden_;
  std::vector<Space> for_critic_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Environment>> WithHiddenLeaves(std::unique_ptr<Environment> inner,
                                                              const EnvConfig& config) {
  // A Python worker has dropped those that are ignored, since it may have no column for them.
  const bool ignores = !config.ignore.empty() && !config.IsPython();
  if (!ignores && config.critic_only.empty()) return inner;
  if (inner->spec().game) {
    return Invalid(
        "network.critic_only is for one agent; in a game, put those leaves in state(), and use "
        "network.ignore with agents.critic: central");
  }
  if (config.trains) {
    if (ignores)
      GR_RETURN_IF_ERROR(Within("network.ignore", CheckNames(inner->spec(), config.ignore)));
    GR_RETURN_IF_ERROR(
        Within("network.critic_only", CheckNames(inner->spec(), config.critic_only)));
  }
  auto wrapped = std::make_unique<HiddenLeaves>(std::move(inner), config);
  const EnvSpec& spec = wrapped->spec();
  if (std::ssize(spec.observations) == (spec.masked() ? 1 : 0))
    return Invalid("network.ignore and network.critic_only leave the policy nothing to see");
  if (spec.critic_state > kMaxCriticState) {
    return Invalid("network.critic_only has ", FormatCount(spec.critic_state),
                   " numbers, and the limit is ", FormatCount(kMaxCriticState));
  }
  return wrapped;
}

}  // namespace greenroom
