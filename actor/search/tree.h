// Monte Carlo tree search over sampled continuous actions, after "Policy Optimization by Local
// Improvement through Search" (POLISH). A tree knows no simulator and no network: it asks for its
// leaves to be expanded, so that those of many trees can be done together.
#pragma once

#include <span>
#include <vector>

#include "actor/search/position.h"
#include "common/core/random.h"
#include "policy/recording/search_plan.h"

namespace greenroom {

// An action, and what came of it. A tree's root has only the latter.
struct Edge {
  std::vector<float> action;  // In policy units.
  double prior = 0;           // P
  float raw_reward = 0;
  double reward = 0;  // r, in the units of values.
  bool terminated = false;
  bool ended = false;  // Terminated or truncated, so that no step can follow.
  Position result;
  double value = 0;         // V of the result, or 0 if terminated.
  int64_t visits = 0;       // N
  double return_sum = 0;    // Of those visits, from the result on. W is this and `value`.
  std::vector<Edge> edges;  // From the result, once it has been expanded.
};

// With independent dimensions.
struct Gaussian {
  std::vector<float> mean;
  std::vector<float> log_std;
};

// Turns logarithms into shares that sum to 1.
void Softmax(std::span<double> logs);

// A draw from the symmetric Dirichlet distribution.
std::vector<double> Dirichlet(size_t size, double alpha, Random& random);

class Tree {
 public:
  // `options` must outlive it.
  Tree(const SearchOptions& options, double gamma, Position start);

  // Goes on with this step's simulations, until one needs the edges from a leaf. Returns that leaf,
  // which must be given them before the next call, or null when all the simulations are done.
  Edge* Simulate(Random& random);

  // These two are for when they are done.
  // The Gaussian that fits the root's actions, each weighted by N + 1.
  Gaussian Target() const;
  // Takes the most visited action, which becomes the root. What is known below it is kept.
  void Advance();

  const Edge& root() const { return root_; }

 private:
  double ActionValue(const Edge& edge) const;
  Edge& Choose(Edge& parent) const;
  void AddNoise(Random& random);
  void BackUp(std::span<Edge* const> path) const;

  const SearchOptions* options_;
  double gamma_;
  Edge root_;
  int64_t simulations_ = 0;  // From this root.
  bool noisy_ = false;       // Whether its priors have had their noise.
};

}  // namespace greenroom
