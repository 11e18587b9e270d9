#include "actor/games/games.h"

#include "envs/env_config.h"

namespace greenroom {
namespace {

// Of those of `agents` that pass `counts`. NaN if there are none.
double MeanReturn(std::span<const Lane> lanes, const std::vector<int64_t>& agents,
                  absl::FunctionRef<bool(const Lane&)> counts) {
  double sum = 0;
  int count = 0;
  for (const int64_t agent : agents) {
    if (!counts(lanes[agent])) continue;
    sum += lanes[agent].total_reward;
    ++count;
  }
  return count == 0 ? NAN : sum / count;
}

}  // namespace

Games::Games(Environment& environment, int64_t info_count)
    : environment_(environment),
      spec_(*environment.spec().game),
      info_count_(info_count),
      actions_(AllocateBatch(environment.spec().actions, environment.size())),
      result_(environment.spec(), environment.size(), info_count),
      kinds_(spec_.kinds.size()),
      matches_(environment.size()),
      moves_(environment.size()),
      rounds_(environment.size()) {
  for (int64_t kind = 0; kind < std::ssize(kinds_); ++kind) {
    for (const Space& leaf : spec_.kinds[kind].observations)
      kinds_[kind].observations[leaf.name] = &result_.observations.at(LeafOfKind(kind, leaf.name));
    for (const Space& leaf : spec_.kinds[kind].actions)
      kinds_[kind].actions[leaf.name] = &actions_.at(LeafOfKind(kind, leaf.name));
  }
  for (int64_t agent = 0; agent < std::ssize(spec_.agents); ++agent) {
    places_.push_back(kinds_[spec_.agents[agent].kind].agents++);
    for (int64_t i = 0; i < size(); ++i)
      matches_[i].lanes.push_back({.environment = i, .agent = agent, .random = Random()});
  }
}

absl::Status Games::PlayRound(std::span<const int64_t> environments) {
  std::ranges::fill(moves_, Move::kIdle);
  for (const int64_t i : environments) moves_[i] = IsOver(i) ? Move::kReset : Move::kStep;
  GR_RETURN_IF_ERROR(Act(environments));
  GR_RETURN_IF_ERROR(environment_.Step(moves_, actions_, result_));
  for (int64_t i = 0; i < size(); ++i) {
    // A new worker has begun every game anew. One that was over is reset again once it has players.
    const bool interrupted = result_.interrupted[i] != 0 && !IsOver(i);
    interrupted_games_ += interrupted ? 1 : 0;
    if (moves_[i] == Move::kIdle && !interrupted) continue;
    ++rounds_[i];
    if (moves_[i] == Move::kReset || interrupted) Begin(i);
    Hear(i);
  }
  return CheckFinite(result_, rounds_);
}

absl::Status Games::Act(std::span<const int64_t> environments) {
  std::vector<std::vector<Lane*>> due;  // By player.
  for (const int64_t i : environments) {
    for (Lane& lane : matches_[i].lanes) {
      if (!lane.due || IsOver(i)) continue;
      const auto own =
          std::ranges::find(due, lane.player, [](auto& all) { return all[0]->player; });
      (own == due.end() ? due.emplace_back() : *own).push_back(&lane);
      ++matches_[i].steps;
      recorded_steps_ += lane.tape == nullptr ? 0 : 1;
    }
  }
  for (const std::vector<Lane*>& lanes : due) {
    GR_RETURN_IF_ERROR(lanes.front()->player->Act(lanes, *this));
    for (Lane* lane : lanes) lane->starts = false;
  }
  return absl::OkStatus();
}

void Games::Begin(int64_t environment) {
  rounds_[environment] = matches_[environment].steps = 0;
  for (Lane& lane : matches_[environment].lanes) {
    if (lane.tape != nullptr) lane.tape->Interrupt();
    lane.starts = true;
    lane.total_reward = 0;
  }
}

void Games::Hear(int64_t environment) {
  Match& match = matches_[environment];
  match.over = result_.terminated[environment] != 0 || result_.truncated[environment] != 0;
  const size_t first = environment * match.lanes.size();
  const std::span<const float> rewards = result_.observations.at(kAgentRewards).As<float>();
  const std::span<const uint8_t> statuses = result_.observations.at(kAgentStatus).As<uint8_t>();
  for (Lane& lane : match.lanes) {
    const auto status = static_cast<AgentStatus>(statuses[first + lane.agent]);
    const bool leaves = status == AgentStatus::kTerminated || status == AgentStatus::kTruncated;
    lane.due = status == AgentStatus::kDue;
    lane.starts |= leaves;
    lane.total_reward += rewards[first + lane.agent];
    if (lane.tape == nullptr) continue;
    const auto observation = [&](const std::string& leaf) { return ObservationOf(lane, leaf); };
    lane.tape->Reward(rewards[first + lane.agent]);
    if (lane.due) lane.tape->Observe(observation);
    if (leaves) lane.tape->End(status == AgentStatus::kTerminated, observation);
  }
}

Episode Games::ResultOf(int64_t environment, const Player& player, const Lineup& lineup,
                        int64_t side) const {
  const std::vector<Lane>& lanes = matches_[environment].lanes;
  const auto info = std::span(result_.info).subspan(environment * info_count_, info_count_);
  Episode episode = {
      .length = matches_[environment].steps, .info = {info.begin(), info.end()}, .side = side};
  const auto is_own = [&](const Lane& lane) { return lane.player.get() == &player; };
  std::vector<int64_t> played;
  for (const Lineup::Group& policy : lineup.policies) {
    episode.returns.push_back(MeanReturn(lanes, policy.agents, is_own));
    played.insert(played.end(), policy.agents.begin(), policy.agents.end());
  }
  episode.total_reward = MeanReturn(lanes, played, is_own);
  if (side < 0) return episode;
  std::vector<double> means;
  means.reserve(lineup.sides.size());
  for (const Lineup::Group& group : lineup.sides)
    means.push_back(MeanReturn(lanes, group.agents, [](const Lane&) { return true; }));
  const double own = std::exchange(means[side], -INFINITY);
  const double lead = own - std::ranges::max(means);
  episode.outcome = lead > 0 ? 1 : lead < 0 ? -1 : 0;
  return episode;
}

int64_t Games::CellOf(const Lane& lane) const {
  return lane.environment * kinds_[spec_.agents[lane.agent].kind].agents + places_[lane.agent];
}

std::string_view Games::ObservationOf(const Lane& lane, std::string_view leaf) const {
  if (leaf == kCriticState) return RowOf(result_.observations.at(kCriticState), lane.environment);
  const Kind& kind = kinds_[spec_.agents[lane.agent].kind];
  const auto found = kind.observations.find(leaf);
  if (found == kind.observations.end()) return {};
  const std::string_view all = found->second->bytes();
  const size_t bytes = all.size() / (size() * kind.agents);
  return all.substr(CellOf(lane) * bytes, bytes);
}

void Games::SetAction(const Lane& lane, const Columns& actions, int64_t row) {
  for (const auto& [name, column] : kinds_[spec_.agents[lane.agent].kind].actions) {
    const std::string_view action = RowOf(actions.at(name), row);
    action.copy(reinterpret_cast<char*>(column->data()) + CellOf(lane) * action.size(),
                action.size());
  }
}

}  // namespace greenroom
