// The half of an algorithm that is written in LibTorch. It does no I/O, and may throw.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "common/core/registry.h"
#include "learner/config.h"
#include "learner/losses/returns.h"
#include "learner/nn/collective.h"
#include "learner/nn/network.h"

namespace greenroom {

// Sums metrics on the device, so that an update never waits for one.
class Tally {
 public:
  // `values` holds one number for each name. The names must be the same on every call with the
  // first.
  void Add(std::span<const char* const> names, const Tensor& values);
  void Add(const char* name, const Tensor& value) { Add({&name, 1}, value); }

  // The means since the last call.
  std::map<std::string, double> Take();

 private:
  struct Sum {
    std::vector<std::string> names;
    Tensor total;
    int64_t count = 0;
  };

  std::map<std::string, Sum, std::less<>> sums_;
};

// What an update is given. It outlives the update.
struct Workshop {
  // A float32 scalar on the device.
  Tensor Scalar(double value) const;
  // Standard normal numbers from `random`, on the device.
  Tensor Noise(at::IntArrayRef shape);

  const Config& config;
  const Plan& plan;
  at::Device device;
  Form form;
  Collective& collective;
  std::map<std::string, Network> networks;  // The plan's. They are saved and published from here.
  Random random;                            // It is saved too.
  Tally metrics;
};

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
  // items.
  virtual Result Learn(const TensorMap& batch, int64_t env_steps) = 0;

  // Every tensor outside the workshop that carries over from one batch to the next: the tensors
  // themselves, since a checkpoint is restored into them.
  virtual TensorMap State() const = 0;
};

// The entry of Registry<UpdateDefinition>, under the algorithm's name.
struct UpdateDefinition {
  std::function<std::unique_ptr<Update>(Workshop&)> make;
};

template <typename T>
bool RegisterUpdate(std::string_view name) {
  return Registry<UpdateDefinition>::Add(
      name, {[](Workshop& workshop) { return std::make_unique<T>(workshop); }});
}

}  // namespace greenroom
