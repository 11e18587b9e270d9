#include "learner/games/joint_trainer.h"

namespace greenroom {
namespace {

bool HasSteps(const Columns& part) {
  const auto valid = part.find(kValid);
  return valid != part.end() && std::ranges::count(valid->second.As<uint8_t>(), 1) > 0;
}

class JointTrainer final : public Trainer {
 public:
  JointTrainer(std::shared_ptr<const Lineup> lineup, std::vector<std::unique_ptr<Trainer>> trainers)
      : lineup_(std::move(lineup)), trainers_(std::move(trainers)) {}

  std::string device() const override { return trainers_.front()->device(); }

  // A policy whose agents have not acted has nothing to learn from, and stays as it is.
  absl::StatusOr<Learned> Learn(std::span<const Columns> parts, int64_t env_steps) override {
    std::vector<std::vector<Columns>> batches(trainers_.size());
    for (const Columns& whole : parts) {
      auto batch = batches.begin();
      for (Columns& part : SplitByPolicy(whole, trainers_.size()))
        (batch++)->push_back(std::move(part));
    }
    Learned all;
    for (size_t i = 0; i < trainers_.size(); ++i) {
      const bool drawn = batches[i].front().contains(kWeight);
      if (!drawn && std::ranges::none_of(batches[i], HasSteps)) continue;
      GR_ASSIGN_OR_RETURN(const Learned own, trainers_[i]->Learn(batches[i], env_steps));
      all.updates += own.updates;
      all.priorities.insert(all.priorities.end(), own.priorities.begin(), own.priorities.end());
    }
    return all;
  }

  void BreakOffWhen(const std::function<bool()>& condition) override {
    for (const auto& trainer : trainers_) trainer->BreakOffWhen(condition);
  }

  void FollowChange(const Config& config) override {
    for (const auto& trainer : trainers_) trainer->FollowChange(config);
  }

  absl::StatusOr<Columns> PolicyWeights() override { return Gather(&Trainer::PolicyWeights); }
  absl::StatusOr<Columns> Save() override { return Gather(&Trainer::Save); }

  absl::StatusOr<MetricValues> TakeMetrics() override {
    MetricValues all;
    for (size_t i = 0; i < trainers_.size(); ++i) {
      GR_ASSIGN_OR_RETURN(const MetricValues own, trainers_[i]->TakeMetrics());
      for (const auto& [name, value] : own)
        all[absl::StrCat(lineup_->policies[i].name, "/", name)] = value;
    }
    return all;
  }

  absl::StatusOr<bool> IsSound() override {
    for (const auto& trainer : trainers_) {
      if (absl::StatusOr<bool> sound = trainer->IsSound(); !sound.value_or(false)) return sound;
    }
    return true;
  }

  absl::Status Restore(const Columns& state) override {
    auto trainer = trainers_.begin();
    for (const Columns& part : SplitByPolicy(state, trainers_.size()))
      GR_RETURN_IF_ERROR((*trainer++)->Restore(part));
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Columns> Gather(absl::StatusOr<Columns> (Trainer::*take)()) {
    Columns whole;
    for (size_t i = 0; i < trainers_.size(); ++i) {
      GR_ASSIGN_OR_RETURN(Columns part, std::invoke(take, trainers_[i]));
      AddPolicyPart(i, std::move(part), whole);
    }
    return whole;
  }

  const std::shared_ptr<const Lineup> lineup_;
  const std::vector<std::unique_ptr<Trainer>> trainers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Trainer>> MakeJointTrainer(const TrainerFactory& make_trainer,
                                                          const Config& config, const Plan& plan) {
  if (plan.others.empty()) return make_trainer(config, plan);
  std::vector<std::unique_ptr<Trainer>> trainers;
  for (const Plan* own : plan.All()) {
    GR_ASSIGN_OR_RETURN(trainers.emplace_back(), make_trainer(config, *own));
  }
  return std::make_unique<JointTrainer>(plan.lineup, std::move(trainers));
}

}  // namespace greenroom
