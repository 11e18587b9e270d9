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
  Columns Save() const override;
  absl::Status Restore(const Columns& state) override;

  // Goes on from where a policy of the same description stood when its Act returned `values`.
  void Follow(const Columns& values);

 private:
  absl::Status BindNode(const Node& node, const Schema& types);
  void BindHead(const Head& head, const Space& space);
  void Stack(const std::string& name, const Column& frames,
             std::span<const uint8_t> episode_starts);

  void Remember(std::span<const uint8_t> episode_starts);

  const Mode mode_;
  std::vector<Random> random_;
  std::shared_ptr<const PolicyFile> file_;
  Schema observation_schema_;
  Columns values_;
  Columns stacks_;  // With a frame stack, each observation's.
  Column state_;    // With a memory, as the last step left it.
  std::vector<std::function<void()>> program_;
};

}  // namespace greenroom
