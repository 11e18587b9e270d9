#pragma once

#include <functional>
#include <vector>

#include "policy/acting/chooser.h"
#include "policy/acting/inputs.h"
#include "policy/acting/policy.h"

namespace greenroom {

// Runs a policy file on the calling thread, without LibTorch.
class LocalPolicy final : public Policy {
 public:
  using Mode = ActionChooser::Mode;

  LocalPolicy(int64_t batch, Mode mode) : batch_(batch), inputs_(batch), chooser_(batch, mode) {}
  LocalPolicy(const LocalPolicy&) = delete;
  LocalPolicy& operator=(const LocalPolicy&) = delete;

  // Restarts the random numbers behind one environment's actions.
  void Seed(int64_t index, uint64_t seed) { chooser_.Seed(index, seed); }

  absl::Status Load(std::shared_ptr<const PolicyFile> file) override;
  absl::StatusOr<Columns*> Act(const Columns& observations,
                               std::span<const uint8_t> episode_starts) override;
  Columns Save() const override;
  absl::Status Restore(const Columns& state) override;
  void Follow(const Columns& values) override { inputs_.Follow(values); }

 private:
  absl::Status BindNode(const Node& node, const Schema& types);

  const int64_t batch_;
  std::shared_ptr<const PolicyFile> file_;
  Columns values_;
  PolicyInputs inputs_;
  std::vector<std::function<void()>> program_;
  absl::Status failure_;  // The program's.
  ActionChooser chooser_;
};

}  // namespace greenroom
