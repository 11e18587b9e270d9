#include "policy/acting/inputs.h"

#include "policy/acting/frame_stack.h"

namespace greenroom {

void PolicyInputs::Describe(const PolicyDescription& description) {
  observation_schema_ = Batched(SchemaOf(description.spec.observations), {batch_});
  frame_stack_ = description.frame_stack;
  state_size_ = description.state_size;
}

absl::Status PolicyInputs::Fill(const Columns& observations,
                                std::span<const uint8_t> episode_starts, Columns& values) {
  for (const auto& [name, type] : observation_schema_) {
    const auto frames = observations.find(name);
    if (frames == observations.end() || frames->second.type() != type) {
      return Within("observations", CheckColumns(observations, observation_schema_));
    }
    if (frame_stack_ > 1) {
      Stack(frames->second, episode_starts, stacks_[name], values.at(name));
    } else {
      values.at(name) = frames->second;
    }
  }
  if (state_size_ > 0) Recall(episode_starts, values.at(kState));
  return absl::OkStatus();
}

void PolicyInputs::Stack(const Column& frames, std::span<const uint8_t> episode_starts,
                         Column& stacks, Column& input) const {
  if (stacks.type() == input.type()) {
    PushFrames(frames, episode_starts, stacks);
  } else {
    stacks = Column(input.type());
    PushFrames(frames, std::vector<uint8_t>(batch_, 1), stacks);
  }
  input = stacks;
}

void PolicyInputs::Recall(std::span<const uint8_t> episode_starts, Column& input) const {
  const std::span<float> state = input.As<float>();
  if (state_.type() == input.type()) {
    std::ranges::copy(state_.As<float>(), state.begin());
  } else {
    std::ranges::fill(state, 0);
  }
  for (int64_t i = 0; i < std::ssize(episode_starts); ++i) {
    if (episode_starts[i] != 0) std::ranges::fill(state.subspan(i * state_size_, state_size_), 0);
  }
}

void PolicyInputs::Remember(const Columns& values) {
  if (state_size_ > 0) state_ = values.at(kNextState);
}

void PolicyInputs::Follow(const Columns& values) {
  Remember(values);
  if (frame_stack_ == 1) return;
  for (const auto& [name, type] : observation_schema_) stacks_[name] = values.at(name);
}

Columns PolicyInputs::Save() const {
  Columns saved;
  Nest("stacks", stacks_, saved);
  if (!state_.bytes().empty()) saved[kState] = state_;
  return saved;
}

void PolicyInputs::Restore(const Columns& saved) {
  stacks_ = Part("stacks", saved);
  state_ = saved.contains(kState) ? saved.at(kState) : Column();
}

}  // namespace greenroom
