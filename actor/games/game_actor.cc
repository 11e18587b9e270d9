#include "actor/games/game_actor.h"

#include "actor/games/cutting.h"
#include "actor/games/matches.h"
#include "common/os/clock.h"

namespace greenroom {

GameActor::GameActor(ActorSetup setup, Environment& environment, PolicySource& policies,
                     ReplayWriter& replay)
    : setup_(std::move(setup)),
      policies_(policies),
      replay_(replay),
      environment_(environment),
      games_(environment, setup_.info_count),
      random_(DeriveSeed({setup_.seed, kSeedOpponents})),
      latest_(std::make_shared<PolicyPlayer>(setup_.exploration, setup_.seed)),
      tapes_(environment.size(), std::vector<Tape*>(games_.spec().agents.size())),
      seatings_(environment.size()) {
  SeedEnvironments(setup_.seed, environment);
}

absl::Status GameActor::MakeChunk(const Grant& grant, const std::stop_token& stop,
                                  const std::stop_token& hurry) {
  GR_RETURN_IF_ERROR(TakeNewestPolicy(grant.oldest_policy));
  GR_RETURN_IF_ERROR(TakeOpponent(grant.pairing));
  GR_RETURN_IF_ERROR(settings_.Follow(grant, environment_, [&](const ExplorationOptions& options) {
    latest_->SetExploration(options);
  }));
  latest_->SetStanding(grant.standing);
  Chunk chunk = {.actor_boot = setup_.boot,
                 .sequence = ++sequence_,
                 .policy = policy_file_->version,
                 .work = {.grant = grant.id}};
  GR_RETURN_IF_ERROR(Play(grant.pairing, stop, hurry, chunk.work));
  for (size_t i = 0; i < recordings_.size(); ++i) {
    auto& [policy, plan, layout, tapes] = recordings_[i];
    GR_ASSIGN_OR_RETURN(Columns part, CutChunk(policy, plan, layout, tapes, chunk.work));
    AddPolicyPart(i, std::move(part), chunk.columns);
  }
  return replay_.Write(std::move(chunk));
}

absl::Status GameActor::TakeNewestPolicy(PolicyVersion oldest) {
  GR_ASSIGN_OR_RETURN(std::shared_ptr<const PolicyFile> file, policies_.Newest(oldest));
  if (file == policy_file_) return absl::OkStatus();
  policy_file_ = std::move(file);
  if (recordings_.empty()) GR_RETURN_IF_ERROR(StartRecording());
  return latest_->Load(*policy_file_);
}

absl::Status GameActor::StartRecording() {
  const PolicyFile& file = *policy_file_;
  if (!file.lineup || file.others.size() != setup_.plan.others.size())
    return Failed("the learner's policy does not fit its plan for this game");
  for (size_t i = 0; i <= file.others.size(); ++i) {
    Recording& recording =
        recordings_.emplace_back(i == 0 ? file.description : file.others[i - 1],
                                 i == 0 ? setup_.plan : setup_.plan.others[i - 1]);
    GR_ASSIGN_OR_RETURN(recording.layout, Tape::Layout::Of(recording.policy, recording.plan));
    const std::vector<int64_t>& agents = file.lineup->policies[i].agents;
    recording.tapes.reserve(games_.size() * agents.size());
    for (std::vector<Tape*>& tapes : tapes_) {
      for (int64_t index = 0; index < std::ssize(agents); ++index)
        tapes[agents[index]] = &recording.tapes.emplace_back(recording.layout, index);
    }
  }
  return absl::OkStatus();
}

// A game that is under way holds on to its own opponent.
absl::Status GameActor::TakeOpponent(const Pairing& pairing) {
  opponents_.erase(opponents_.begin(), opponents_.lower_bound(pairing.oldest));
  if (pairing.opponent == 0 || opponents_.contains(pairing.opponent)) return absl::OkStatus();
  GR_ASSIGN_OR_RETURN(const auto file, policies_.Opponent(pairing.opponent));
  GR_RETURN_IF_ERROR(CheckCanOppose(*file, *policy_file_->lineup));
  const auto player = std::make_shared<PolicyPlayer>(LocalPolicy::Mode::kSample);
  opponents_[pairing.opponent] = player;
  return player->Load(*file);
}

// An environment waits once one of its agents has rows enough. Only those of the latest policies
// count, and they may never get a turn, so there is a limit to the rounds too.
absl::Status GameActor::Play(const Pairing& pairing, const std::stop_token& stop,
                             const std::stop_token& hurry, Work& work) {
  const ChunkPlan& plan = setup_.plan;
  const double deadline = plan.max_seconds > 0 ? Now() + plan.max_seconds : INFINITY;
  const int64_t most_rounds = 4 * (plan.rows + 1) * std::ssize(games_.spec().agents);
  for (int64_t round = 0; round < most_rounds; ++round) {
    if (stop.stop_requested()) return absl::CancelledError("stopped");
    std::vector<int64_t> playing;
    int64_t most_rows = 0;
    for (int64_t i = 0; i < games_.size(); ++i) {
      const int64_t rows = MostRows(i);
      most_rows = std::max(most_rows, rows);
      if (rows < plan.rows) playing.push_back(i);
    }
    if (playing.empty() || hurry.stop_requested()) break;
    if (most_rows >= plan.stride && Now() >= deadline) break;
    for (const int64_t i : playing) {
      if (games_.IsOver(i)) Seat(i, pairing);
    }
    const int64_t steps = games_.recorded_steps();
    const int64_t interrupted = games_.interrupted_games();
    GR_RETURN_IF_ERROR(games_.PlayRound(playing));
    if (setup_.counts != nullptr) {
      setup_.counts->steps += games_.recorded_steps() - steps;
      setup_.counts->interrupted_episodes += games_.interrupted_games() - interrupted;
    }
    for (const int64_t i : playing) {
      if (!games_.IsOver(i)) continue;
      work.episodes.push_back(
          games_.ResultOf(i, *latest_, *policy_file_->lineup, seatings_[i].side));
      work.episodes.back().opponent = seatings_[i].opponent;
      work.episodes.back().task = seatings_[i].task;
    }
  }
  return absl::OkStatus();
}

void GameActor::Seat(int64_t environment, const Pairing& pairing) {
  const std::vector<Lineup::Group>& sides = policy_file_->lineup->sides;
  Seating& seating = seatings_[environment] = {};
  if (pairing.opponent != 0 && random_.Uniform() < pairing.share)
    seating = {random_.Below(std::ssize(sides)), pairing.opponent};
  seating.task = settings_.task();
  for (Lane& lane : games_.LanesOf(environment)) {
    const bool learns =
        seating.side < 0 || std::ranges::count(sides[seating.side].agents, lane.agent) > 0;
    lane.player = learns ? latest_ : opponents_.at(pairing.opponent);
    lane.tape = learns ? tapes_[environment][lane.agent] : nullptr;
    lane.random = Random(random_.Bits());
  }
}

int64_t GameActor::MostRows(int64_t environment) const {
  int64_t most = 0;
  for (const Tape* tape : tapes_[environment])
    most = std::max(most, tape->ready(setup_.plan.holds_items()));
  return most;
}

}  // namespace greenroom
