// Plays a batch of games, for training, evaluation and checks alike.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "actor/games/tape.h"
#include "envs/environment.h"

namespace greenroom {

class Games;
class Player;

// One agent of one environment.
struct Lane {
  int64_t environment = 0;
  int64_t agent = 0;
  // The caller sets these three between games.
  std::shared_ptr<Player> player;
  Tape* tape = nullptr;  // If its steps are to be learned from.
  Random random;

  bool due = false;
  bool starts = true;  // Its next action is its episode's first.
  std::string memory;  // What its player keeps from one of its turns to the next.
  double total_reward = 0;
};

class Player {
 public:
  virtual ~Player() = default;

  // Gives `games` an action for each of `lanes`, and records it on those that have a tape.
  virtual absl::Status Act(std::span<Lane* const> lanes, Games& games) = 0;
};

// Not thread-safe.
class Games {
 public:
  // `environment` is a game, and must outlive it. At first, every game is over.
  Games(Environment& environment, int64_t info_count);

  const GameSpec& spec() const { return spec_; }
  int64_t size() const { return std::ssize(matches_); }
  std::span<Lane> LanesOf(int64_t environment) { return matches_[environment].lanes; }
  bool IsOver(int64_t environment) const { return matches_[environment].over; }
  int64_t RoundsOf(int64_t environment) const { return rounds_[environment]; }  // In its game.
  int64_t recorded_steps() const { return recorded_steps_; }
  int64_t interrupted_games() const { return interrupted_games_; }

  // In each of `environments`, begins a game if the last is over, and otherwise has the agents that
  // are due act. The others wait.
  absl::Status PlayRound(std::span<const int64_t> environments);
  void Abandon(int64_t environment) { matches_[environment].over = true; }

  // The game so far, for the agents that `player` has. With a `side` of `lineup`, it has an
  // outcome: a win if that side's mean return is above every other's.
  Episode ResultOf(int64_t environment, const Player& player, const Lineup& lineup,
                   int64_t side) const;

  // For players. An observation is empty if the agent has no such leaf.
  std::string_view ObservationOf(const Lane& lane, std::string_view leaf) const;
  void SetAction(const Lane& lane, const Columns& actions, int64_t row);

 private:
  struct Match {
    std::vector<Lane> lanes;
    bool over = true;
    int64_t steps = 0;  // Of all its agents.
  };
  // The columns that hold the agents of one kind, by the names of their leaves.
  struct Kind {
    std::map<std::string, const Column*, std::less<>> observations;
    std::map<std::string, Column*> actions;
    int64_t agents = 0;
  };

  absl::Status Act(std::span<const int64_t> environments);
  void Begin(int64_t environment);
  void Hear(int64_t environment);
  int64_t CellOf(const Lane& lane) const;

  Environment& environment_;
  const GameSpec& spec_;
  const int64_t info_count_;
  Columns actions_;
  StepResult result_;
  std::vector<Kind> kinds_;
  std::vector<int64_t> places_;  // Of each agent, among those of its kind.
  std::vector<Match> matches_;
  std::vector<Move> moves_;
  std::vector<int64_t> rounds_;
  int64_t recorded_steps_ = 0;
  int64_t interrupted_games_ = 0;
};

}  // namespace greenroom
