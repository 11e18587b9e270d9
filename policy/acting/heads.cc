#include "policy/acting/heads.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace greenroom {
namespace {

// With no generator, it takes the likeliest. `cumulative` is room to work in.
int64_t Choose(std::span<const float> logits, Random* random, std::vector<double>& cumulative,
               float& log_prob) {
  cumulative.resize(logits.size());
  int64_t action = std::ranges::max_element(logits) - logits.begin();
  const float highest = logits[action];
  double total = 0;
  for (size_t i = 0; i < logits.size(); ++i) cumulative[i] = total += std::exp(logits[i] - highest);
  if (random != nullptr) {
    const double draw = random->Uniform(0, total);
    action = std::count_if(cumulative.begin(), cumulative.end() - 1,
                           [&](double sum) { return sum <= draw; });
  }
  log_prob += logits[action] - highest - std::log(static_cast<float>(total));
  return action;
}

// Each row has a run of logits for each of `counts`.
void ChooseAll(std::span<const float> logits, std::span<const int64_t> counts,
               std::span<Random> random, Column& actions, std::span<float> log_probs) {
  int64_t* chosen = actions.As<int64_t>().data();
  std::vector<double> cumulative;
  for (size_t row = 0; row < log_probs.size(); ++row) {
    for (const int64_t count : counts) {
      *chosen++ = Choose(logits.first(count), random.empty() ? nullptr : &random[row], cumulative,
                         log_probs[row]);
      logits = logits.subspan(count);
    }
  }
}

// categorical(logits)
void ActCategorical(std::span<const Column* const> parameters, std::span<Random> random,
                    Column& actions, std::span<float> log_probs) {
  ChooseAll(parameters[0]->As<float>(), {&parameters[0]->shape()[1], 1}, random, actions,
            log_probs);
}

// multi_categorical(each element's logits in turn), with independent elements.
void ActMultiCategorical(std::span<const Column* const> parameters, std::span<Random> random,
                         Column& actions, std::span<float> log_probs) {
  ChooseAll(parameters[0]->As<float>(), parameters[1]->As<int64_t>(), random, actions, log_probs);
}

// gaussian(mean, log_std), with independent dimensions. A sample is not clipped.
void ActGaussian(std::span<const Column* const> parameters, std::span<Random> random,
                 Column& actions, std::span<float> log_probs) {
  const auto half_log_two_pi = static_cast<float>(0.5 * std::log(2 * std::numbers::pi));
  const size_t width = parameters[0]->shape()[1];
  const std::span<const float> mean = parameters[0]->As<float>();
  const std::span<const float> log_std = parameters[1]->As<float>();
  const std::span<float> samples = actions.As<float>();
  for (size_t row = 0; row < log_probs.size(); ++row) {
    for (size_t i = row * width; i < (row + 1) * width; ++i) {
      const float noise = random.empty() ? 0 : static_cast<float>(random[row].Normal());
      samples[i] = mean[i] + std::exp(log_std[i]) * noise;
      log_probs[row] -= 0.5F * noise * noise + log_std[i] + half_log_two_pi;
    }
  }
}

// greedy(action values)
void ActGreedy(std::span<const Column* const> parameters, std::span<Random> /*random*/,
               Column& actions, std::span<float> /*log_probs*/) {
  const int64_t count = parameters[0]->shape()[1];
  const float* values = parameters[0]->As<float>().data();
  for (int64_t& action : actions.As<int64_t>()) {
    action = std::max_element(values, values + count) - values;
    values += count;
  }
}

// deterministic(action)
void ActDeterministic(std::span<const Column* const> parameters, std::span<Random> /*random*/,
                      Column& actions, std::span<float> /*log_probs*/) {
  std::ranges::copy(parameters[0]->As<float>(), actions.As<float>().begin());
}

// squashed_gaussian(mean, log_std): the tanh of a Gaussian sample.
void ActSquashedGaussian(std::span<const Column* const> parameters, std::span<Random> random,
                         Column& actions, std::span<float> /*log_probs*/) {
  const size_t width = parameters[0]->shape()[1];
  const std::span<const float> mean = parameters[0]->As<float>();
  const std::span<const float> log_std = parameters[1]->As<float>();
  const std::span<float> samples = actions.As<float>();
  for (size_t i = 0; i < samples.size(); ++i) {
    const float noise = random.empty() ? 0 : static_cast<float>(random[i / width].Normal());
    samples[i] =
        std::tanh(mean[i] + std::exp(std::clamp(log_std[i], kLeastLogStd, kMostLogStd)) * noise);
  }
}

using Heads = Registry<HeadDefinition>;
using enum Space::Kind;
const bool kRegistered =
    Heads::Add("categorical", {kDiscrete, 1, ActCategorical}) &&
    Heads::Add("multi_categorical", {kMultiDiscrete, 1, ActMultiCategorical}) &&
    Heads::Add("gaussian", {kBox, 2, ActGaussian}) &&
    Heads::Add("greedy", {kDiscrete, 1, ActGreedy}) &&
    Heads::Add("deterministic", {kBox, 1, ActDeterministic}) &&
    Heads::Add("squashed_gaussian", {kBox, 2, ActSquashedGaussian});

}  // namespace
}  // namespace greenroom
