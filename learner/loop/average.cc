#include "learner/loop/average.h"

namespace greenroom {
namespace {

// So that an average of updates does not lag far behind a young run, which improves fast.
constexpr int64_t kLeastSpansInARun = 10;

double Share(int64_t part, int64_t span) {
  return part >= span ? 1 : static_cast<double>(part) / static_cast<double>(span);
}

}  // namespace

void Average::Restore(const Plan& plan, const PolicyFile& saved) {
  if (ShareOfLatest(plan) < 1) policy_ = std::make_shared<const PolicyFile>(saved);
}

// In a game, a run that is younger than the span has the mean of all its policies.
double Average::ShareOfLatest(const Plan& plan) const {
  if (const int64_t span = config_.self_play.average_steps; span > 0)
    return Share(progress_.env_steps - steps_, std::min(span, progress_.env_steps));
  return Share(progress_.updates - updates_,
               std::min(plan.average_updates, progress_.updates / kLeastSpansInARun));
}

void Average::Follow(const Plan& plan, std::shared_ptr<const PolicyFile> latest) {
  const double share = ShareOfLatest(plan);
  steps_ = progress_.env_steps;
  updates_ = progress_.updates;
  if (share == 1 || policy_ == nullptr) {
    policy_ = std::move(latest);
    return;
  }
  PolicyFile mean = *latest;
  for (auto& [name, column] : mean.weights) {
    if (column.dtype() != DType::kFloat32) continue;
    std::ranges::transform(
        policy_->weights.at(name).As<float>(), column.As<float>(), column.As<float>().begin(),
        [&](float old, float fresh) { return static_cast<float>(old + share * (fresh - old)); });
  }
  policy_ = std::make_shared<const PolicyFile>(std::move(mean));
}

}  // namespace greenroom
