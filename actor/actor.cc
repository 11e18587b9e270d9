#include "actor/actor.h"

#include "actor/priorities.h"
#include "actor/search/searcher.h"
#include "common/core/random.h"
#include "common/os/clock.h"
#include "envs/env_config.h"
#include "policy/acting/actions.h"
#include "policy/acting/frame_stack.h"
#include "policy/recording/chunk_schema.h"

namespace greenroom {
namespace {

std::unique_ptr<Policy> MakePolicy(const ActorSetup& setup, int64_t batch) {
  if (setup.inference == nullptr) return MakeExploringPolicy(setup.exploration, batch, setup.seed);
  return MakeExploringPolicy(setup.exploration, batch, setup.seed, *setup.inference);
}

std::unique_ptr<LockstepAdapter> MakeAdapter(const ActorSetup& setup, Environment& environment,
                                             Policy& policy) {
  const int64_t columns = setup.columns > 0 ? setup.columns : environment.size();
  if (!LockstepAdapter::IsNeeded(environment, columns)) return nullptr;
  return std::make_unique<LockstepAdapter>(environment, policy, columns, setup.plan,
                                           setup.info_count, DeriveSeed({setup.seed}));
}

}  // namespace

Actor::Actor(ActorSetup setup, Environment& environment, PolicySource& policies,
             ReplayWriter& replay)
    : setup_(std::move(setup)),
      policy_(MakePolicy(setup_, environment.size())),
      adapter_(MakeAdapter(setup_, environment, *policy_)),
      environment_(adapter_ ? *adapter_ : environment),
      policies_(policies),
      replay_(replay),
      appraiser_(environment_.size(), LocalPolicy::Mode::kLikeliest),
      actions_(Allocate(Batched(SchemaOf(environment.spec().actions), {environment_.size()}))),
      result_(environment.spec(), environment_.size(), setup_.info_count),
      moves_(environment_.size(), Move::kReset),
      episode_starts_(moves_.size()),
      episode_steps_(moves_.size()),
      episode_rewards_(moves_.size()),
      running_returns_(moves_.size()) {
  for (int64_t i = 0; i < environment.size(); ++i) {
    environment.Seed(i, DeriveSeed({setup_.seed, static_cast<uint64_t>(i), kSeedEnvironment}));
  }
}

absl::Status Actor::Serve(const Grant& grant, const std::stop_token& stop,
                          const std::stop_token& hurry) {
  if (!started_) {
    GR_RETURN_IF_ERROR(Step());
    for (size_t i = 0; i < moves_.size(); ++i) StartEpisode(i);
    started_ = true;
  }
  GR_RETURN_IF_ERROR(TakeNewestPolicy(grant.oldest_policy));
  Chunk chunk = {.actor_boot = setup_.boot,
                 .sequence = ++sequence_,
                 .policy = policy_file_->version,
                 .work = {.grant = grant.id},
                 .columns = Allocate(chunk_schema_)};
  const ChunkPlan& plan = setup_.plan;
  if (!plan.off_policy())
    std::ranges::copy(running_returns_, chunk.columns.at(kRunningReturn).As<float>().begin());
  for (const auto& [name, rows] : repeated_) {
    std::ranges::copy(std::as_bytes(std::span(rows.bytes())), chunk.columns.at(name).data());
  }
  policy_->SetStanding(grant.standing);
  if (setup_.searcher) setup_.searcher->Begin(grant.standing);

  const double deadline = Now() + plan.max_seconds;
  const int64_t first_row = RepeatedRows(policy_file_->description, plan);
  // The next chunk's items must keep to the stride, unless there is to be no next chunk.
  const auto leaves_early = [&](int64_t rows) {
    return rows >= plan.stride &&
           (hurry.stop_requested() ||
            (plan.max_seconds > 0 && rows % plan.stride == 0 && Now() >= deadline));
  };
  RowWriter writer(chunk.columns);
  for (const Space& space : policy_file_->description.spec.observations) {
    writer.FollowObservation(space.name, result_.observations);
  }
  int64_t row = first_row;
  writer.CopyObservations(row);
  do {
    if (stop.stop_requested()) return absl::CancelledError("stopped");
    GR_RETURN_IF_ERROR(AddRow(row, chunk, writer));
    // The learner answers with its newest weights, so the first row's are the chunk's oldest.
    if (setup_.inference != nullptr && row == first_row) chunk.policy = setup_.inference->version();
    writer.CopyObservations(++row);
  } while (row < first_row + plan.rows && !leaves_early(row - first_row));
  if (plan.off_policy()) {
    GR_RETURN_IF_ERROR(FinishOffPolicy(row, chunk));
  } else if (row < plan.rows) {
    // The shape is fixed, so the other rows stay, not valid, as after a time limit.
    const RowWriter::Outcomes last = writer.OutcomesOf(row - 1);
    std::ranges::copy(last.valid, last.truncated.begin());
  }
  if (setup_.inference != nullptr) setup_.inference->Rest();
  if (setup_.searcher)
    GR_RETURN_IF_ERROR(setup_.searcher->Finish(*policy_file_, chunk, stop, hurry));
  return replay_.Write(std::move(chunk));
}

void Actor::RecordHistory(Chunk& chunk) const {
  for (const auto& [name, column] : result_.observations) {
    const auto history = chunk.columns.find(kHistoryPrefix + name);
    if (history != chunk.columns.end()) CopyOlderFrames(outputs_->at(name), history->second);
  }
}

void Actor::RecordState(int64_t row, Chunk& chunk) {
  const PolicyDescription& policy = policy_file_->description;
  const ChunkPlan& plan = setup_.plan;
  if (!plan.off_policy() && row > 0) return;
  const int64_t phase = plan.off_policy() ? (row - (policy.frame_stack - 1)) % plan.stride : 0;
  const Column& present = outputs_->at(kState);
  if (phase == 0) item_state_ = present;
  if (item_state_.type() != present.type()) return;  // That item began before the first step.
  const int64_t piece = StatePiece(policy, plan);
  const int64_t first = std::min(phase * piece, policy.state_size);
  for (int64_t i = 0; i < environment_.size(); ++i) {
    std::ranges::copy(item_state_.As<float>().subspan(i * policy.state_size + first,
                                                      std::min(piece, policy.state_size - first)),
                      chunk.columns.at(kState)
                          .As<float>()
                          .subspan((row * environment_.size() + i) * piece)
                          .begin());
  }
}

// Cuts the chunk to the `rows` that it got, keeps its end for the next, and gives it priorities.
absl::Status Actor::FinishOffPolicy(int64_t rows, Chunk& chunk) {
  const ChunkPlan& plan = setup_.plan;
  const int64_t repeated = RepeatedRows(policy_file_->description, plan);
  const int64_t unused = repeated + plan.rows - rows;
  for (auto& [name, column] : chunk.columns) {
    if (unused > 0) column = column.Rows(0, column.shape().front() - unused);
    if (repeated > 0) repeated_[name] = column.Rows(rows - repeated, rows);
  }
  if (plan.action_values.empty()) return absl::OkStatus();
  GR_ASSIGN_OR_RETURN(const Column last_values, AppraiseLastObservation());
  const Column priorities = FirstPriorities(chunk.columns, last_values, plan);
  // No item starts in the rows that are there only for their frames.
  chunk.columns[kPriority] =
      priorities.Rows(policy_file_->description.frame_stack - 1, priorities.shape().front());
  chunk.columns.erase(plan.action_values);
  return absl::OkStatus();
}

absl::StatusOr<Column> Actor::AppraiseLastObservation() {
  if (setup_.inference != nullptr) {
    GR_ASSIGN_OR_RETURN(
        const Answer answer,
        setup_.inference->Ask(Question::kPeek, result_.observations, episode_starts_));
    return answer.values.at(setup_.plan.action_values);
  }
  appraiser_.Follow(*outputs_);
  GR_ASSIGN_OR_RETURN(const Columns* values, appraiser_.Act(result_.observations, episode_starts_));
  return values->at(setup_.plan.action_values);
}

absl::Status Actor::TakeNewestPolicy(PolicyVersion oldest) {
  GR_ASSIGN_OR_RETURN(std::shared_ptr<const PolicyFile> file, policies_.Newest(oldest));
  if (file == policy_file_) return absl::OkStatus();
  if (policy_file_ == nullptr) {
    GR_ASSIGN_OR_RETURN(chunk_schema_,
                        ChunkSchema(file->description, setup_.plan, environment_.size()));
  }
  policy_file_ = std::move(file);
  if (!setup_.plan.action_values.empty() && setup_.inference == nullptr) {
    GR_RETURN_IF_ERROR(appraiser_.Load(policy_file_));
  }
  return policy_->Load(policy_file_);
}

absl::Status Actor::Step() {
  GR_RETURN_IF_ERROR(environment_.Step(moves_, actions_, result_));
  for (size_t i = 0; i < moves_.size(); ++i) {
    const bool stepped = moves_[i] == Move::kStep && result_.interrupted[i] == 0;
    episode_steps_[i] = stepped ? episode_steps_[i] + 1 : 0;
  }
  if (setup_.counts != nullptr) {
    setup_.counts->steps += std::ssize(episode_steps_) - std::ranges::count(episode_steps_, 0);
    setup_.counts->interrupted_episodes += std::ranges::count(result_.interrupted, 1);
  }
  return CheckFinite(result_, episode_steps_);
}

absl::Status Actor::AddRow(int64_t row, Chunk& chunk, RowWriter& writer) {
  if (setup_.searcher) {
    GR_RETURN_IF_ERROR(setup_.searcher->Visit(row, environment_, moves_, result_.observations));
  }
  if (adapter_) {
    GR_ASSIGN_OR_RETURN(outputs_, adapter_->Act());
  } else {
    GR_ASSIGN_OR_RETURN(outputs_, policy_->Act(result_.observations, episode_starts_));
  }
  if (row == 0) RecordHistory(chunk);
  if (policy_file_->description.state_size > 0) RecordState(row, chunk);
  if (!writer.follows_outputs()) {
    for (const Space& space : environment_.spec().actions)
      writer.FollowOutput(space.name, *outputs_);
    for (const std::string& name : setup_.plan.recorded) writer.FollowOutput(name, *outputs_);
  }
  writer.CopyOutputs(row);
  ToEnvironmentActions(environment_.spec().actions, *outputs_, actions_);
  GR_RETURN_IF_ERROR(Step());
  RecordOutcomes(row, writer, chunk.work);
  return absl::OkStatus();
}

void Actor::RecordOutcomes(int64_t row, const RowWriter& writer, Work& work) {
  const auto [rewards, terminated, truncated, valid] = writer.OutcomesOf(row);
  std::ranges::copy(result_.rewards, rewards.begin());
  std::ranges::transform(result_.terminated, result_.life_lost, terminated.begin(), std::bit_or());
  std::ranges::copy(result_.truncated, truncated.begin());
  const auto gamma = static_cast<float>(setup_.plan.gamma);
  for (size_t i = 0; i < moves_.size(); ++i) {
    if (episode_steps_[i] == 0) {
      // A crash cuts an episode as a time limit would: this row holds its final observation.
      if (moves_[i] == Move::kStep && row > 0) {
        const RowWriter::Outcomes before = writer.OutcomesOf(row - 1);
        before.truncated[i] = before.valid[i];
      }
      StartEpisode(i);
      continue;
    }
    valid[i] = 1;
    ++work.steps;
    episode_starts_[i] = 0;
    episode_rewards_[i] += result_.rewards[i];
    running_returns_[i] = result_.rewards[i] + gamma * running_returns_[i];
    if (result_.terminated[i] != 0 || result_.truncated[i] != 0) {
      const auto info = std::span(result_.info).subspan(i * setup_.info_count, setup_.info_count);
      work.episodes.push_back({result_.ReturnOf(i, episode_rewards_[i]),
                               episode_steps_[i],
                               {info.begin(), info.end()}});
      moves_[i] = Move::kReset;
    }
  }
}

void Actor::StartEpisode(size_t index) {
  moves_[index] = Move::kStep;
  episode_starts_[index] = 1;
  episode_rewards_[index] = 0;
  running_returns_[index] = 0;
}

absl::StatusOr<Columns> Actor::Save() const {
  std::vector<uint8_t> moves(moves_.size());
  std::ranges::transform(moves_, moves.begin(),
                         [](Move move) { return static_cast<uint8_t>(move); });
  Columns state = {{"started", Column::Of(std::array<uint8_t, 1>{started_})},
                   {"moves", Column::Of(moves)},
                   {"episode_starts", Column::Of(episode_starts_)},
                   {"episode_steps", Column::Of(episode_steps_)},
                   {"episode_rewards", Column::Of(episode_rewards_)},
                   {"running_returns", Column::Of(running_returns_)}};
  GR_ASSIGN_OR_RETURN(Columns environment, environment_.Save());
  Nest("environment", std::move(environment), state);
  Nest("observations", result_.observations, state);
  Nest("policy", policy_->Save(), state);
  Nest("repeated", repeated_, state);
  if (setup_.searcher) Nest("search", setup_.searcher->Save(), state);
  if (!item_state_.bytes().empty()) state["item_state"] = item_state_;
  return state;
}

absl::Status Actor::Restore(const Columns& state) {
  GR_ASSIGN_OR_RETURN(Columns present, Save());
  std::erase_if(present, [](const auto& named) { return named.first.starts_with("policy/"); });
  GR_RETURN_IF_ERROR(CheckColumns(state, SchemaOf(present)));
  GR_RETURN_IF_ERROR(environment_.Restore(Part("environment", state)));
  GR_RETURN_IF_ERROR(policy_->Restore(Part("policy", state)));
  if (setup_.searcher) GR_RETURN_IF_ERROR(setup_.searcher->Restore(Part("search", state)));
  result_.observations = Part("observations", state);
  repeated_ = Part("repeated", state);
  if (state.contains("item_state")) item_state_ = state.at("item_state");
  started_ = state.at("started").As<uint8_t>()[0] != 0;
  std::ranges::transform(state.at("moves").As<uint8_t>(), moves_.begin(),
                         [](uint8_t move) { return static_cast<Move>(move); });
  std::ranges::copy(state.at("episode_starts").As<uint8_t>(), episode_starts_.begin());
  std::ranges::copy(state.at("episode_steps").As<int64_t>(), episode_steps_.begin());
  std::ranges::copy(state.at("episode_rewards").As<double>(), episode_rewards_.begin());
  std::ranges::copy(state.at("running_returns").As<float>(), running_returns_.begin());
  return absl::OkStatus();
}

}  // namespace greenroom
