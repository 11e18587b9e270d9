#include "actor/games/players.h"

#include <bit>

#include "envs/random_action.h"
#include "policy/acting/actions.h"

namespace greenroom {
namespace {

// What passes from one of a policy's steps to the next, under the names of its outputs.
Schema MemoryOf(const PolicyDescription& policy) {
  Schema memory = policy.frame_stack > 1 ? policy.Inputs() : Schema();
  memory.erase(kState);
  if (policy.state_size > 0) memory[kNextState] = {DType::kFloat32, {policy.state_size}};
  return memory;
}

void Recall(const Lane& lane, int64_t row, Columns& memory) {
  std::string_view rest = lane.memory;
  for (auto& [name, column] : memory) {
    const size_t size = RowOf(column, row).size();
    column.SetRow(row, rest.substr(0, size));
    rest.remove_prefix(size);
  }
}

}  // namespace

absl::Status RandomPlayer::Act(std::span<Lane* const> lanes, Games& games) {
  for (Lane* lane : lanes) {
    const std::vector<Space>& spaces = games.spec().SpacesOf(lane->agent).actions;
    const std::string_view mask = games.ObservationOf(*lane, kMask);
    Columns action = AllocateBatch(spaces, 1);
    DrawAction(spaces, {reinterpret_cast<const uint8_t*>(mask.data()), mask.size()}, lane->random,
               action, 0);
    games.SetAction(*lane, action, 0);
  }
  return absl::OkStatus();
}

absl::Status PolicyPlayer::Load(const PolicyFile& file) {
  if (lineup_ == nullptr) {
    lineup_ = file.lineup;
    for (int64_t agent = 0; agent < std::ssize(lineup_->game.agents); ++agent)
      places_.push_back(lineup_->PlaceOf(agent).value_or(Lineup::Place()));
    parts_.resize(lineup_->policies.size());
  }
  auto part = parts_.begin();
  for (PolicyFile& own : SplitPolicies(file)) {
    part->file = std::make_shared<const PolicyFile>(std::move(own));
    for (auto& [size, batch] : part->batches) GR_RETURN_IF_ERROR(batch.policy->Load(part->file));
    ++part;
  }
  return absl::OkStatus();
}

void PolicyPlayer::SetExploration(const ExplorationOptions& options) {
  exploration_ = options;
  for (Part& part : parts_) {
    for (auto& [size, batch] : part.batches) batch.policy->SetExploration(options);
  }
}

absl::Status PolicyPlayer::Act(std::span<Lane* const> lanes, Games& games) {
  std::vector<std::vector<Lane*>> by_policy(parts_.size());
  for (Lane* lane : lanes) by_policy[places_[lane->agent].policy].push_back(lane);
  for (int64_t policy = 0; policy < std::ssize(parts_); ++policy) {
    if (!by_policy[policy].empty()) GR_RETURN_IF_ERROR(ActAs(policy, by_policy[policy], games));
  }
  return absl::OkStatus();
}

absl::StatusOr<PolicyPlayer::Batch*> PolicyPlayer::BatchFor(int64_t policy, int64_t rows) {
  constexpr int64_t kMostRowsForOne = 4;
  Part& part = parts_[policy];
  if (const auto found = part.batches.lower_bound(rows);
      found != part.batches.end() && found->first <= kMostRowsForOne * rows) {
    return &found->second;
  }
  const int64_t size = exploration_ ? rows : static_cast<int64_t>(std::bit_ceil<uint64_t>(rows));
  const PolicyDescription& description = part.file->description;
  Batch& batch =
      part.batches[size] = {.observations = AllocateBatch(description.spec.observations, size),
                            .memory = Allocate(Batched(MemoryOf(description), {size})),
                            .actions = AllocateBatch(description.spec.actions, size),
                            .starts = std::vector<uint8_t>(size)};
  if (exploration_) {
    batch.policy = MakeExploringPolicy(*exploration_, size,
                                       DeriveSeed({seed_, static_cast<uint64_t>(policy)}));
  } else {
    auto plain = std::make_unique<LocalPolicy>(size, mode_);
    batch.plain = plain.get();
    batch.policy = std::move(plain);
  }
  GR_RETURN_IF_ERROR(batch.policy->Load(part.file));
  return &batch;
}

absl::Status PolicyPlayer::ActAs(int64_t policy, std::span<Lane* const> lanes, Games& games) {
  const int64_t at_once = games.spec().in_turn ? 1 : std::ssize(lineup_->policies[policy].agents);
  const auto row_of = [&](int64_t k) {
    return exploration_ ? lanes[k]->environment * at_once + places_[lanes[k]->agent].index % at_once
                        : k;
  };
  GR_ASSIGN_OR_RETURN(Batch * batch,
                      BatchFor(policy, exploration_ ? games.size() * at_once : std::ssize(lanes)));
  for (int64_t k = 0; k < std::ssize(lanes); ++k) {
    Lane& lane = *lanes[k];
    const int64_t row = row_of(k);
    for (auto& [name, column] : batch->observations) {
      if (const std::string_view shown = games.ObservationOf(lane, name); !shown.empty()) {
        column.SetRow(row, shown);
      } else {
        column.As<int64_t>()[row] = places_[lane.agent].index;  // It is kAgentIndex.
      }
    }
    batch->starts[row] = lane.starts ? 1 : 0;
    if (!lane.starts) Recall(lane, row, batch->memory);
    if (batch->plain != nullptr) batch->plain->Seed(row, lane.random.Bits());
  }
  batch->policy->SetStanding(standing_);
  batch->policy->Follow(batch->memory);
  GR_ASSIGN_OR_RETURN(const Columns* outputs,
                      batch->policy->Act(batch->observations, batch->starts));
  ToEnvironmentActions(parts_[policy].file->description.spec.actions, *outputs, batch->actions);
  for (int64_t k = 0; k < std::ssize(lanes); ++k) {
    Lane& lane = *lanes[k];
    const int64_t row = row_of(k);
    games.SetAction(lane, batch->actions, row);
    lane.memory.clear();
    for (const auto& [name, column] : batch->memory) lane.memory += RowOf(outputs->at(name), row);
    if (lane.tape != nullptr) lane.tape->Act(*outputs, row);
  }
  return absl::OkStatus();
}

}  // namespace greenroom
