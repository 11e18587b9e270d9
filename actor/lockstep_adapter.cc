#include "actor/lockstep_adapter.h"

#include <algorithm>

#include "envs/env_config.h"
#include "policy/acting/actions.h"

namespace greenroom {
namespace {

constexpr int64_t kMostLag = 8;

// Steps that a column has yet to follow when its chunk ends go into the next one, whose policy is
// newer. On-policy, they are kept to a quarter of its rows.
int64_t MostLag(const ChunkPlan& plan) {
  return plan.holds_items() ? kMostLag : std::clamp<int64_t>(plan.rows / 4, 1, kMostLag);
}

void CopyRow(const Columns& from, int64_t from_row, Columns& to, int64_t to_row) {
  for (const auto& [name, column] : from) {
    const size_t size = column.bytes().size() / column.shape().front();
    to.at(name).SetRow(to_row, column.bytes().substr(from_row * size, size));
  }
}

}  // namespace

LockstepAdapter::LockstepAdapter(Environment& members, Policy& policy, int64_t columns,
                                 const ChunkPlan& plan, int64_t info_count, uint64_t seed)
    : members_(members),
      policy_(policy),
      most_lag_(MostLag(plan)),
      kept_(plan.recorded),
      random_(seed),
      actions_(AllocateBatch(members.spec().actions, members.size())),
      result_(members.spec(), members.size(), info_count),
      moves_(members.size(), Move::kReset),
      starts_(members.size()),
      steps_(members.size()),
      places_(columns) {
  kept_.insert(kept_.end(), {kState, kNextState});
  for (const Space& space : members.spec().actions) kept_.push_back(space.name);
  for (const Space& space : members.spec().observations) kept_.push_back(space.name);  // Stacked.
}

// No column may take up an episode that began with the old ones.
absl::Status LockstepAdapter::SetResetOptions(const Json& options) {
  for (Moment& moment : moments_) moment.taken = moment.starts;
  return members_.SetResetOptions(options);
}

absl::StatusOr<const Columns*> LockstepAdapter::Act() {
  const auto caught_up = [&](const auto& place) { return place && place->time == now_; };
  const auto follows = [](const auto& place) { return place.has_value(); };
  if (std::ranges::any_of(places_, caught_up) ||
      (std::ranges::none_of(places_, follows) && !FindEpisode())) {
    GR_RETURN_IF_ERROR(Play());
  }
  for (int64_t column = 0; column < size(); ++column) {
    if (const std::optional<Place>& place = places_[column])
      CopyRow(At(place->time).outputs, place->member, outputs_, column);
  }
  return &outputs_;
}

absl::Status LockstepAdapter::Step(std::span<const Move> moves, const Columns& /*actions*/,
                                   StepResult& result) {
  if (moments_.empty()) {
    GR_RETURN_IF_ERROR(Exchange());
    BeginMoment();
  }
  for (int64_t column = 0; column < size(); ++column) {
    result.rewards[column] = 0;
    result.terminated[column] = result.truncated[column] = 0;
    result.life_lost[column] = result.interrupted[column] = 0;
    std::optional<Place>& place = places_[column];
    if (moves[column] == Move::kStep) {
      if (Follow(column, result)) continue;
      result.interrupted[column] = place ? 1 : kWaited;
    }
    place = FindEpisode();
    if (!place) continue;
    Moment& first = At(place->time);
    first.taken[place->member] = 1;
    CopyRow(first.observations, place->member, result.observations, column);
  }
  return absl::OkStatus();
}

// False if the column has no episode, or a crash has cut it.
bool LockstepAdapter::Follow(int64_t column, StepResult& result) {
  std::optional<Place>& place = places_[column];
  if (!place) return false;
  const int64_t i = place->member;
  const StepResult& outcome = At(place->time++).outcome;
  const bool over = outcome.terminated[i] != 0 || outcome.truncated[i] != 0;
  if (!over && At(place->time).starts[i] != 0) return false;
  CopyRow(outcome.observations, i, result.observations, column);
  result.rewards[column] = outcome.rewards[i];
  result.terminated[column] = outcome.terminated[i];
  result.truncated[column] = outcome.truncated[i];
  result.life_lost[column] = outcome.life_lost[i];
  result.recorded_returns[column] = outcome.recorded_returns[i];
  const int64_t names = std::ssize(result.info) / size();
  std::copy_n(outcome.info.begin() + i * names, names, result.info.begin() + column * names);
  if (over) place.reset();
  return true;
}

// Of those that began together, any may be chosen, so that no member is always left out.
std::optional<LockstepAdapter::Place> LockstepAdapter::FindEpisode() {
  const int64_t count = members_.size();
  const int64_t first = random_.Below(count);
  for (int64_t time = std::max<int64_t>(now_ - most_lag_, 1); time <= now_; ++time) {
    const Moment& moment = At(time);
    if (moment.starts == moment.taken) continue;
    for (int64_t k = 0; k < count; ++k) {
      const int64_t i = (first + k) % count;
      if (moment.starts[i] != moment.taken[i]) return Place{time, i};
    }
  }
  return std::nullopt;
}

absl::Status LockstepAdapter::Play() {
  GR_ASSIGN_OR_RETURN(const Columns* outputs, policy_.Act(result_.observations, starts_));
  Moment& moment = moments_.back();
  for (const std::string& name : kept_) {
    const auto found = outputs->find(name);
    if (found == outputs->end()) continue;
    moment.outputs.insert(*found);
    if (!outputs_.contains(name)) outputs_[name] = found->second.Rows(0, size());
  }
  ToEnvironmentActions(spec().actions, *outputs, actions_);
  GR_RETURN_IF_ERROR(Exchange());
  moment.outcome = result_;
  if (members_.coupling() == Coupling::kResetsApart && std::ranges::count(moves_, Move::kReset) > 0)
    GR_RETURN_IF_ERROR(Exchange());
  BeginMoment();
  return absl::OkStatus();
}

absl::Status LockstepAdapter::Exchange() {
  const std::vector<Move> made = members_.NextMoves(moves_);
  GR_RETURN_IF_ERROR(members_.Step(made, actions_, result_));
  for (size_t i = 0; i < made.size(); ++i) {
    if (made[i] == Move::kIdle && result_.interrupted[i] == 0) continue;
    starts_[i] = made[i] == Move::kReset || result_.interrupted[i] != 0;
    steps_[i] = starts_[i] != 0 ? 0 : steps_[i] + 1;
    const bool over = result_.terminated[i] != 0 || result_.truncated[i] != 0;
    moves_[i] = over ? Move::kReset : Move::kStep;
  }
  return CheckFinite(result_, steps_);
}

void LockstepAdapter::BeginMoment() {
  // A column may be most_lag_ behind when the members take another step.
  if (std::ssize(moments_) > most_lag_ + 1) moments_.pop_front();
  moments_.push_back({.observations = result_.observations,
                      .starts = starts_,
                      .taken = std::vector<uint8_t>(starts_.size()),
                      .outcome = StepResult(EnvSpec(), 0, 0)});
  ++now_;
}

}  // namespace greenroom
