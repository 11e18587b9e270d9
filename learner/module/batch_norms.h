#pragma once

#include "learner/algorithms/update.h"
#include "learner/module/program.h"

namespace greenroom {

// Keeps the running statistics of a module's batch norms. The learner normalises by those, as
// actors do, so they move only here, between batches.
class BatchNorms {
 public:
  BatchNorms(Workshop& workshop, const Node& module);

  bool empty() const { return copies_.empty(); }

  // `inputs` are the module's. It counts the rows where `valid`, which covers the first, is 1.
  void Follow(const Tensors& inputs, const Tensor& valid);

 private:
  void Move(const ModuleProgram::Norm& norm, const Tensors& values, const Tensor& shares);

  Collective& collective_;
  ModuleProgram program_;
  Tensors weights_;  // The policy's.
  // By the number of a statistic's value: each network's, since critics and targets have their own.
  std::map<size_t, Tensors> copies_;
};

}  // namespace greenroom
