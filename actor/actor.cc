#include "actor/actor.h"

#include "common/core/random.h"
#include "common/os/clock.h"
#include "envs/env_config.h"
#include "policy/acting/actions.h"
#include "policy/recording/chunk_schema.h"

namespace greenroom {
namespace {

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
      policy_(MakeExploringPolicy(setup_.exploration, environment.size(), setup_.seed,
                                  setup_.inference)),
      adapter_(MakeAdapter(setup_, environment, *policy_)),
      environment_(adapter_ ? *adapter_ : environment),
      policies_(policies),
      replay_(replay),
      layout_(setup_.plan.holds_items()
                  ? MakeItemLayout(setup_.plan, environment_.size(), setup_.inference)
                  : MakeRolloutLayout(setup_.plan)),
      actions_(AllocateBatch(environment.spec().actions, environment_.size())),
      result_(environment.spec(), environment_.size(), setup_.info_count),
      moves_(environment_.size(), Move::kReset),
      episode_starts_(moves_.size()),
      episode_steps_(moves_.size()),
      episode_rewards_(moves_.size()),
      running_returns_(moves_.size()) {
  SeedEnvironments(setup_.seed, environment);
}

absl::Status Actor::MakeChunk(const Grant& grant, const std::stop_token& stop,
                              const std::stop_token& hurry) {
  GR_RETURN_IF_ERROR(settings_.Follow(grant, environment_, [&](const ExplorationOptions& options) {
    policy_->SetExploration(options);
  }));
  episode_tasks_.resize(moves_.size(), settings_.task());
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
  const int64_t first_row = layout_->Begin(running_returns_, chunk);
  policy_->SetStanding(grant.standing);
  for (const auto& [name, extension] : setup_.extensions) extension->Begin(grant.standing);

  const double deadline = Now() + plan.max_seconds;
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
  if (chunk.columns.contains(kCriticState))
    writer.FollowObservation(kCriticState, result_.observations);
  int64_t row = first_row;
  writer.CopyObservations(row);
  do {
    if (stop.stop_requested()) return absl::CancelledError("stopped");
    GR_RETURN_IF_ERROR(AddRow(row, chunk, writer));
    // The learner answers with its newest weights, so the first row's are the chunk's oldest.
    if (setup_.inference != nullptr && row == first_row) chunk.policy = setup_.inference->version();
    writer.CopyObservations(++row);
    for (const auto& [name, extension] : setup_.extensions)
      GR_RETURN_IF_ERROR(extension->Review(row - 1, environment_, chunk.columns, moves_));
  } while (row < first_row + plan.rows && !leaves_early(row - first_row));
  GR_RETURN_IF_ERROR(
      layout_->Finish({row, result_.observations, episode_starts_, *outputs_}, chunk));
  if (setup_.inference != nullptr) setup_.inference->Rest();
  for (const auto& [name, extension] : setup_.extensions)
    GR_RETURN_IF_ERROR(extension->Finish(*policy_file_, chunk, stop, hurry));
  return replay_.Write(std::move(chunk));
}

absl::Status Actor::TakeNewestPolicy(PolicyVersion oldest) {
  GR_ASSIGN_OR_RETURN(std::shared_ptr<const PolicyFile> file, policies_.Newest(oldest));
  if (file == policy_file_) return absl::OkStatus();
  if (policy_file_ == nullptr) {
    GR_ASSIGN_OR_RETURN(chunk_schema_,
                        ChunkSchema(file->description, setup_.plan, environment_.size()));
  }
  policy_file_ = std::move(file);
  GR_RETURN_IF_ERROR(layout_->Load(policy_file_));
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
  for (const auto& [name, extension] : setup_.extensions)
    GR_RETURN_IF_ERROR(extension->Visit(row, environment_, moves_, result_.observations));
  if (adapter_) {
    GR_ASSIGN_OR_RETURN(outputs_, adapter_->Act());
  } else {
    GR_ASSIGN_OR_RETURN(outputs_, policy_->Act(result_.observations, episode_starts_));
  }
  layout_->AddRow(row, *outputs_, chunk);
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
      work.episodes.back().task = episode_tasks_[i];
      moves_[i] = Move::kReset;
    }
  }
}

void Actor::StartEpisode(size_t index) {
  moves_[index] = Move::kStep;
  episode_starts_[index] = 1;
  episode_rewards_[index] = 0;
  episode_tasks_[index] = settings_.task();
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
  layout_->Save(state);
  for (const auto& [name, extension] : setup_.extensions) Nest(name, extension->Save(), state);
  return state;
}

absl::Status Actor::Restore(const Columns& state) {
  GR_ASSIGN_OR_RETURN(Columns present, Save());
  std::erase_if(present, [](const auto& named) { return named.first.starts_with("policy/"); });
  GR_RETURN_IF_ERROR(CheckColumns(state, SchemaOf(present)));
  GR_RETURN_IF_ERROR(environment_.Restore(Part("environment", state)));
  GR_RETURN_IF_ERROR(policy_->Restore(Part("policy", state)));
  for (const auto& [name, extension] : setup_.extensions)
    GR_RETURN_IF_ERROR(extension->Restore(Part(name, state)));
  result_.observations = Part("observations", state);
  layout_->Restore(state);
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
