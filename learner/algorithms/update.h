// The half of an algorithm that is written in LibTorch. It does no I/O, and may throw.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/core/registry.h"
#include "learner/config.h"
#include "learner/losses/returns.h"
#include "learner/nn/collective.h"
#include "learner/nn/network.h"
#include "learner/nn/step_runner.h"
#include "learner/nn/tally.h"

namespace greenroom {

// What an update is given. It outlives the update.
struct Workshop {
  // A float32 scalar on the device.
  Tensor Scalar(double value) const;
  // Standard normal numbers from `random`, on the device. Each learner gets its own rows.
  Tensor Noise(at::IntArrayRef shape);
  // This learner's part of a `batch_size`.
  int64_t Share(int64_t rows) const { return std::max<int64_t>(1, rows / collective.size()); }
  // What this learner's sums over `valid` are divided by, if not by their own count.
  Tensor SharedCount(const Tensor& valid) const {
    return collective.size() > 1 ? collective.CountValid(valid) : Tensor();
  }

  const Config& config;
  const Plan& plan;
  at::Device device;
  Form form;
  Collective& collective;
  std::map<std::string, Network> networks;  // The plan's. They are saved and published from here.
  Random random;                            // It is saved too.
  Tally metrics{device};
  StepRunner steps{device};
};

// The run's algorithm, as the class that holds its options.
template <typename Algorithm>
const Algorithm& OptionsOf(const Workshop& workshop) {
  return dynamic_cast<const Algorithm&>(*workshop.config.algorithm);
}

// The rewards and flags of a batch.
Steps StepsOf(const TensorMap& batch);

class Update {
 public:
  virtual ~Update() = default;

  struct Result {
    int64_t updates = 0;  // Optimiser steps.
    Tensor priorities;    // Off-policy: one for each item.
  };

  // `batch` holds the columns of chunks, joined along the environment dimension, or of a table's
  // items. Work that goes through Workshop::steps is captured on a GPU.
  virtual Result Learn(const TensorMap& batch, int64_t env_steps) = 0;

  // Every tensor outside the workshop that carries over from one batch to the next: the tensors
  // themselves, since a checkpoint is restored into them.
  virtual TensorMap State() const = 0;
};

// Where an update's steps may be replayed. Say kEverywhere if they keep all of StepRunner's rules.
enum class Replays : uint8_t { kOnGpus, kEverywhere };

// The entry of Registry<UpdateDefinition>, under the algorithm's name.
struct UpdateDefinition {
  std::function<std::unique_ptr<Update>(Workshop&)> make;
  Replays replays = Replays::kOnGpus;
};

template <typename T>
bool RegisterUpdate(std::string_view name, Replays replays = Replays::kOnGpus) {
  return Registry<UpdateDefinition>::Add(
      name, {[](Workshop& workshop) { return std::make_unique<T>(workshop); }, replays});
}

}  // namespace greenroom
