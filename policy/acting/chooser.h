#pragma once

#include <vector>

#include "common/core/random.h"
#include "policy/file/policy_file.h"

namespace greenroom {

// Runs a policy's heads for a batch of environments, each with random numbers of its own.
class ActionChooser {
 public:
  enum class Mode : uint8_t { kSample, kLikeliest };

  ActionChooser(int64_t batch, Mode mode) : mode_(mode), random_(batch) {}

  void Seed(int64_t index, uint64_t seed) { random_[index] = Random(seed); }

  // `values` has the heads' parameters, the action's leaves and kLogProb. Those columns must stay
  // where they are, and keep their types, until the next call.
  void Bind(const PolicyDescription& description, Columns& values);

  // Fills the action's leaves and kLogProb.
  void Choose();

  Columns Save() const;
  void Restore(const Columns& saved);

 private:
  struct BoundHead {
    const HeadDefinition* definition = nullptr;
    Column* actions = nullptr;
    Column counts;  // Of a multi-discrete space.
    std::vector<const Column*> parameters;
  };

  Mode mode_;
  std::vector<Random> random_;
  std::vector<BoundHead> heads_;
  Column* log_probs_ = nullptr;
};

}  // namespace greenroom
