#include "actor/chunks/priorities.h"

#include <algorithm>
#include <cmath>

#include "common/data/reward_clipping.h"
#include "common/data/spec.h"

namespace greenroom {

Column FirstPriorities(const Columns& chunk, const Column& last_values, const ChunkPlan& plan) {
  const std::span<const float> values = chunk.at(plan.action_values).As<float>();
  const std::span<const int64_t> actions = chunk.at(kAction).As<int64_t>();
  const std::span<const float> rewards = chunk.at(kReward).As<float>();
  const std::span<const uint8_t> terminated = chunk.at(kTerminated).As<uint8_t>();
  const std::span<const uint8_t> valid = chunk.at(kValid).As<uint8_t>();
  const int64_t environments = last_values.shape()[0];
  const int64_t width = last_values.shape()[1];
  const std::string_view clipping = plan.clip_rewards ? "clamp_one" : "none";
  const int64_t cells = std::ssize(valid);

  Column priorities({DType::kFloat32, {cells / environments - plan.n_step + 1, environments}});
  int64_t start = 0;
  for (float& priority : priorities.As<float>()) {
    double error = -values[start * width + actions[start]];
    double discount = 1;
    int64_t cell = start++;
    for (int64_t step = 0; step < plan.n_step && valid[cell] != 0; ++step, cell += environments) {
      error += discount * ClipReward<double>(rewards[cell], clipping);
      discount *= terminated[cell] != 0 ? 0 : plan.gamma;
    }
    error += discount * std::ranges::max(cell < cells ? values.subspan(cell * width, width)
                                                      : last_values.As<float>().subspan(
                                                            (cell - cells) * width, width));
    priority = static_cast<float>(std::abs(error)) + kLeastPriority;
  }
  return priorities;
}

void Prioritize(const Column& last_values, const ChunkPlan& plan, int64_t frame_stack,
                Columns& chunk) {
  const Column priorities = FirstPriorities(chunk, last_values, plan);
  // No item starts in the rows that are there only for their frames.
  chunk[kPriority] = priorities.Rows(frame_stack - 1, priorities.shape().front());
  chunk.erase(plan.action_values);
}

}  // namespace greenroom
