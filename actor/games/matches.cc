#include "actor/games/matches.h"

#include <numeric>

#include "actor/games/players.h"
#include "common/os/clock.h"

namespace greenroom {
namespace {

bool Plays(const Lineup& lineup, int64_t agent) { return lineup.PlaceOf(agent).has_value(); }

// Those on which `lineup` plays someone, and `opponent`, if there is one, plays everyone else.
std::vector<int64_t> SidesToTake(const Lineup& lineup, const Lineup* opponent) {
  std::vector<int64_t> unplayed;
  for (int64_t agent = 0; opponent != nullptr && agent < std::ssize(lineup.game.agents); ++agent) {
    if (!Plays(*opponent, agent)) unplayed.push_back(agent);
  }
  std::vector<int64_t> sides;
  for (int64_t side = 0; side < std::ssize(lineup.sides); ++side) {
    const std::vector<int64_t>& own = lineup.sides[side].agents;
    const auto is_own = [&](int64_t agent) { return std::ranges::count(own, agent) > 0; };
    if (std::ranges::any_of(own, std::bind_front(Plays, std::cref(lineup))) &&
        std::ranges::all_of(unplayed, is_own)) {
      sides.push_back(side);
    }
  }
  return sides;
}

absl::StatusOr<std::shared_ptr<Player>> PlayerOf(const PolicyFile& file, bool deterministic) {
  auto player = std::make_shared<PolicyPlayer>(deterministic ? LocalPolicy::Mode::kLikeliest
                                                             : LocalPolicy::Mode::kSample);
  GR_RETURN_IF_ERROR(player->Load(file));
  return player;
}

// Games are numbered as they begin, and a game's number decides its seeds and its sides.
class Referee {
 public:
  Referee(const Lineup& lineup, Environment& environment, const Evaluation& evaluation)
      : lineup_(lineup),
        environment_(environment),
        evaluation_(evaluation),
        games_(environment, evaluation.info_count),
        numbers_(environment.size()) {}

  absl::Status TakePlayers(const PolicyFile& file) {
    GR_ASSIGN_OR_RETURN(own_, PlayerOf(file, evaluation_.deterministic));
    const PolicyFile* opponent = evaluation_.opponent.get();
    if (opponent != nullptr) {
      GR_RETURN_IF_ERROR(CheckCanOppose(*opponent, lineup_));
      GR_RETURN_IF_ERROR(CheckCompatible(opponent->EnvironmentSpec(), environment_.spec()));
      GR_ASSIGN_OR_RETURN(
          other_, PlayerOf(*opponent, evaluation_.deterministic && !opponent->description.samples));
    }
    size_t played = 0;
    for (const Lineup::Group& policy : lineup_.policies) played += policy.agents.size();
    if (!evaluation_.one_side && played == lineup_.game.agents.size()) return absl::OkStatus();
    sides_ = SidesToTake(lineup_, opponent == nullptr ? nullptr : opponent->lineup.get());
    return sides_.empty() ? Invalid("the policy plays no agent that is on a side")
                          : absl::OkStatus();
  }

  absl::StatusOr<std::vector<Episode>> Run(const std::stop_token& stop) {
    std::vector<Episode> episodes(evaluation_.episodes);
    int64_t begun = 0;
    int64_t cut = 0;
    while (!stop.stop_requested()) {
      std::vector<int64_t> playing;
      for (int64_t i = 0; i < games_.size(); ++i) {
        if (games_.IsOver(i) && begun == evaluation_.episodes) continue;
        if (games_.IsOver(i)) Seat(i, numbers_[i] = begun++);
        playing.push_back(i);
      }
      if (playing.empty()) {
        WarnOfCuts(cut, evaluation_);
        return episodes;
      }
      GR_RETURN_IF_ERROR(games_.PlayRound(playing));
      for (const int64_t i : playing) {
        if (!games_.IsOver(i) && games_.RoundsOf(i) < evaluation_.longest) continue;
        Episode& episode = episodes[numbers_[i]];
        episode = games_.ResultOf(i, *own_, lineup_, SideOf(numbers_[i]));
        if (games_.IsOver(i)) continue;
        std::ranges::fill(episode.info, NAN);
        games_.Abandon(i);
        ++cut;
      }
    }
    return absl::CancelledError("stopped");
  }

 private:
  int64_t SideOf(uint64_t number) const {
    return sides_.empty() ? -1 : sides_[number % sides_.size()];
  }

  void Seat(int64_t environment, uint64_t number) {
    const uint64_t seed = DeriveSeed({evaluation_.seed, number, kSeedEvaluation});
    environment_.Seed(environment, seed);
    const int64_t side = SideOf(number);
    for (Lane& lane : games_.LanesOf(environment)) {
      const bool ours = side < 0 || std::ranges::count(lineup_.sides[side].agents, lane.agent) > 0;
      lane.player = !ours ? other_ : Plays(lineup_, lane.agent) ? own_ : random_;
      lane.random = Random(DeriveSeed({seed, static_cast<uint64_t>(lane.agent), kSeedActions}));
    }
  }

  const Lineup& lineup_;
  Environment& environment_;
  const Evaluation& evaluation_;
  Games games_;
  const std::shared_ptr<Player> random_ = std::make_shared<RandomPlayer>();
  std::shared_ptr<Player> own_;
  std::shared_ptr<Player> other_ = random_;
  std::vector<int64_t> sides_;    // Those that it takes in turn. Empty if it plays every agent.
  std::vector<int64_t> numbers_;  // Of each environment's game.
};

}  // namespace

absl::StatusOr<std::vector<Episode>> EvaluateGame(const PolicyFile& file, Environment& environment,
                                                  const Evaluation& evaluation,
                                                  const std::stop_token& stop) {
  Referee referee(*file.lineup, environment, evaluation);
  GR_RETURN_IF_ERROR(referee.TakePlayers(file));
  return referee.Run(stop);
}

absl::Status CheckCanOppose(const PolicyFile& opponent, const Lineup& lineup) {
  if (!opponent.lineup) return Invalid("the opponent is not from a game of several agents");
  GR_RETURN_IF_ERROR(Within("the opponent", CheckCompatible(opponent.lineup->game, lineup.game)));
  if (!SidesToTake(lineup, opponent.lineup.get()).empty()) return absl::OkStatus();
  return Invalid("the opponent does not play all the agents of the other sides");
}

absl::StatusOr<GameCheckup> RunGameCheckup(Environment& environment, int64_t info_count,
                                           const std::stop_token& stop) {
  constexpr double kSeconds = 2;
  constexpr int64_t kMaxRounds = 2000;
  constexpr int64_t kGamesEnough = 200;
  Games games(environment, info_count);
  const auto player = std::make_shared<RandomPlayer>();
  std::vector<int64_t> all(games.size());
  std::iota(all.begin(), all.end(), 0);
  for (const uint64_t i : all) {
    environment.Seed(static_cast<int64_t>(i), i);
    for (Lane& lane : games.LanesOf(static_cast<int64_t>(i))) {
      lane.player = player;
      lane.random = Random(DeriveSeed({i, static_cast<uint64_t>(lane.agent)}));
    }
  }
  Checkup found = {.environments = games.size(),
                   .least_reward = INFINITY,
                   .most_reward = -INFINITY,
                   .why_no_states = std::string(environment.SaveStates({}, {}).message())};
  std::vector<double> sums;
  const double start = Now();
  for (int64_t round = 0; round < kMaxRounds && found.episodes < kGamesEnough; ++round) {
    if (stop.stop_requested()) return absl::CancelledError("stopped");
    for (const int64_t i : all)
      found.steps += games.IsOver(i) ? 0 : std::ranges::count(games.LanesOf(i), true, &Lane::due);
    if (const absl::Status played = games.PlayRound(all); !played.ok())
      return absl::IsCancelled(played) ? played
                                       : Invalid("with random actions, ", played.message());
    for (const int64_t i : all) {
      if (!games.IsOver(i)) continue;
      ++found.episodes;
      double& sum = sums.emplace_back();
      for (const Lane& lane : games.LanesOf(i)) {
        sum += lane.total_reward;
        found.least_reward = std::min(found.least_reward, static_cast<float>(lane.total_reward));
        found.most_reward = std::max(found.most_reward, static_cast<float>(lane.total_reward));
      }
    }
    found.seconds = Now() - start;
    if (round > 0 && found.seconds > kSeconds) break;
  }
  const double spread = found.most_reward - found.least_reward;
  return GameCheckup{
      found, sums.size() > 1 && std::ranges::max(sums) - std::ranges::min(sums) < 1e-4 * spread};
}

}  // namespace greenroom
