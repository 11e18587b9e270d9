#include "plan.h"

namespace spo {

Spo::Spo() {
  common.rollout_steps = 32;
  common.lambda = 0.95;
  common.learning_rate = greenroom::Schedule::Constant(1e-3);
  common.max_grad_norm = 0.5;
  common.entropy_weight = greenroom::Schedule::Constant(0);
  max_lag = 1;
}

void Spo::Declare(greenroom::Options options) {
  AsynchronousAlgorithm::Declare(options);
  options.Add("epochs", epochs, "Optimiser steps on each batch.").Between(1, 1000);
  options.Add("epsilon", epsilon, "How far from 1 the loss draws a ratio.").Above(0);
}

namespace {

const bool kRegistered = greenroom::Registry<greenroom::AlgorithmDefinition>::Add(
    "spo", {[] { return std::make_unique<Spo>(); }});

}  // namespace
}  // namespace spo
