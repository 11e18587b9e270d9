#pragma once

#include <functional>
#include <vector>

#include "common/core/random.h"
#include "policy/policy.h"

namespace greenroom {

// Runs a policy file on the calling thread, without LibTorch.
class LocalPolicy final : public Policy {
 public:
  enum class Mode : uint8_t { kSample, kLikeliest };

  LocalPolicy(int64_t batch, Mode mode) : mode_(mode), random_(batch) {}

  // Restarts the random numbers behind one environment's actions.
  void Seed(int64_t index, uint64_t seed) { random_[index] = Random(seed); }

  absl::Status Load(std::shared_ptr<const PolicyFile> file) override;
  absl::StatusOr<Columns*> Act(const Columns& observations,
                               std::span<const uint8_t> episode_starts) override;
  Columns Save() const override { return {{"random", SaveRandom(random_)}}; }
  absl::Status Restore(const Columns& state) override;

 private:
  void BindNode(const Node& node, const Schema& types);
  void BindHead(const Head& head, const Space& space);

  const Mode mode_;
  std::vector<Random> random_;
  std::shared_ptr<const PolicyFile> file_;
  Schema observation_schema_;
  Columns values_;
  std::vector<std::function<void()>> program_;
};

}  // namespace greenroom
