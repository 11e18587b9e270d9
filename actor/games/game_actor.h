#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "actor/chunk_maker.h"
#include "actor/games/players.h"

namespace greenroom {

// Makes chunks of a game of several agents. A chunk has a part for each policy.
class GameActor final : public ChunkMaker {
 public:
  // As for MakeChunkMaker.
  GameActor(ActorSetup setup, Environment& environment, PolicySource& policies,
            ReplayWriter& replay);

 private:
  // What is recorded for one policy.
  struct Recording {
    PolicyDescription policy;
    ChunkPlan plan;
    Tape::Layout layout;
    std::vector<Tape> tapes;  // [environment, agent of that policy]
  };
  // Who plays in an environment's game.
  struct Seating {
    int64_t side = -1;  // The latest policies', if not all are.
    int64_t opponent = 0;
    int64_t task = 0;
  };

  absl::Status MakeChunk(const Grant& grant, const std::stop_token& stop,
                         const std::stop_token& hurry) override;
  absl::Status TakeNewestPolicy(PolicyVersion oldest);
  absl::Status StartRecording();
  absl::Status TakeOpponent(const Pairing& pairing);
  absl::Status Play(const Pairing& pairing, const std::stop_token& stop,
                    const std::stop_token& hurry, Work& work);
  void Seat(int64_t environment, const Pairing& pairing);
  int64_t MostRows(int64_t environment) const;

  const ActorSetup setup_;
  PolicySource& policies_;
  ReplayWriter& replay_;
  Environment& environment_;
  Games games_;
  SettingsInForce settings_;
  Random random_;
  const std::shared_ptr<PolicyPlayer> latest_;
  std::map<int64_t, std::shared_ptr<PolicyPlayer>> opponents_;  // By number.
  std::shared_ptr<const PolicyFile> policy_file_;
  std::deque<Recording> recordings_;
  std::vector<std::vector<Tape*>> tapes_;  // [environment, agent]
  std::vector<Seating> seatings_;
  uint64_t sequence_ = 0;
};

}  // namespace greenroom
