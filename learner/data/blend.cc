#include "learner/data/blend.h"

#include <cmath>
#include <numeric>

#include "learner/loop/cluster.h"
#include "learner/loop/trainer.h"
#include "replay/client/mixing.h"

namespace greenroom {

DemonstrationBlend::DemonstrationBlend(const Config& config, Demonstrations data, int64_t items,
                                       int64_t first_batch)
    : config_(config), data_(std::move(data)), batch_(first_batch) {
  const int64_t wanted = std::min<int64_t>(
      std::llround(config.replay.demonstration_share * static_cast<double>(items)), items - 1);
  for (int64_t i = 0; i < items; ++i)
    sources_.push_back((i + 1) * wanted / items > i * wanted / items ? kData : kReplay);
}

absl::StatusOr<Columns> DemonstrationBlend::Fill(Columns drawn) {
  const int64_t count = from_data();
  Random random(SeedFor(config_, kSeedDemonstrations, batch_++));
  Columns shown = data_.learned.Draw(count, config_.replay.table, random);
  const std::span<const float> weights = std::as_const(drawn).at(kWeight).As<float>();
  std::ranges::fill(
      (shown[kWeight] = Column({DType::kFloat32, {1, count}})).As<float>(),
      std::reduce(weights.begin(), weights.end()) / static_cast<float>(weights.size()));
  std::vector<Columns> parts(2);
  parts[kReplay] = std::move(drawn);
  parts[kData] = std::move(shown);
  return Within("the demonstrations differ from replay", Interleave(std::move(parts), sources_));
}

std::vector<float> DemonstrationBlend::OfReplay(std::span<const float> priorities) const {
  std::vector<float> own;
  for (size_t i = 0; i < std::min(priorities.size(), sources_.size()); ++i) {
    if (sources_[i] == kReplay) own.push_back(priorities[i]);
  }
  return own;
}

}  // namespace greenroom
