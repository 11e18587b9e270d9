#include "actor/search/tree.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace greenroom {
namespace {

// The logarithm of a draw from Gamma(shape, 1), since with a small shape the draw itself
// underflows. Marsaglia and Tsang's method (2000) draws for shape + 1, and a uniform number takes
// the 1 away.
double LogOfGammaDraw(double shape, Random& random) {
  const auto log_of_uniform = [&] { return std::log1p(-random.Uniform()); };
  const double centre = shape + 2.0 / 3;
  while (true) {
    const double normal = random.Normal();
    const double cube = std::pow(1 + normal / std::sqrt(9 * centre), 3);
    if (cube > 0 && log_of_uniform() < normal * normal / 2 + centre * (1 - cube + std::log(cube))) {
      return std::log(centre * cube) + log_of_uniform() / shape;
    }
  }
}

}  // namespace

void Softmax(std::span<double> logs) {
  const double highest = std::ranges::max(logs);
  double total = 0;
  for (double& number : logs) total += number = std::exp(number - highest);
  for (double& number : logs) number /= total;
}

std::vector<double> Dirichlet(size_t size, double alpha, Random& random) {
  std::vector<double> shares(size);
  for (double& share : shares) share = LogOfGammaDraw(alpha, random);
  Softmax(shares);
  return shares;
}

Tree::Tree(const SearchOptions& options, double gamma, Position start)
    : options_(&options), gamma_(gamma), root_{.result = std::move(start), .visits = 1} {}

// An edge's first visit needs only the value of its result, so it is the second that has the result
// expanded. Many edges never get one.
Edge* Tree::Simulate(Random& random) {
  if (root_.edges.empty()) return &root_;
  if (!std::exchange(noisy_, true)) AddNoise(random);
  std::vector<Edge*> path;
  for (; simulations_ < options_->simulations; ++simulations_) {
    path = {&root_};
    while (path.back()->visits > 0 && !path.back()->ended) {
      if (path.back()->edges.empty()) return path.back();
      path.push_back(&Choose(*path.back()));
    }
    BackUp(path);
  }
  return nullptr;
}

double Tree::ActionValue(const Edge& edge) const {
  return edge.reward +
         gamma_ * (edge.value + edge.return_sum) / static_cast<double>(1 + edge.visits);
}

Edge& Tree::Choose(Edge& parent) const {
  const double log_visits = std::log1p(static_cast<double>(parent.visits));
  return *std::ranges::max_element(parent.edges, {}, [&](const Edge& edge) {
    return ActionValue(edge) + options_->prior_weight * edge.prior *
                                   std::sqrt(log_visits / static_cast<double>(1 + edge.visits));
  });
}

void Tree::AddNoise(Random& random) {
  const std::vector<double> noise = Dirichlet(root_.edges.size(), options_->noise_alpha, random);
  for (size_t i = 0; i < noise.size(); ++i) {
    root_.edges[i].prior = std::lerp(root_.edges[i].prior, noise[i], options_->noise_share);
  }
}

void Tree::BackUp(std::span<Edge* const> path) const {
  double from_result = path.back()->value;
  for (Edge* edge : std::views::reverse(path)) {
    ++edge->visits;
    edge->return_sum += from_result;
    from_result = edge->reward + gamma_ * from_result;
  }
}

Gaussian Tree::Target() const {
  const auto average = [&](const auto& number) {
    double sum = 0;
    double weights = 0;
    for (const Edge& edge : root_.edges) {
      const auto weight = static_cast<double>(edge.visits + 1);
      sum += weight * number(edge);
      weights += weight;
    }
    return sum / weights;
  };
  Gaussian target;
  for (size_t i = 0; i < root_.edges.front().action.size(); ++i) {
    const double mean = average([&](const Edge& edge) { return edge.action[i]; });
    const double variance =
        average([&](const Edge& edge) { return std::pow(edge.action[i] - mean, 2); });
    target.mean.push_back(static_cast<float>(mean));
    target.log_std.push_back(
        static_cast<float>(std::log(std::max(std::sqrt(variance), options_->min_std))));
  }
  return target;
}

void Tree::Advance() {
  Edge best = std::move(*std::ranges::max_element(root_.edges, {}, [&](const Edge& edge) {
    return std::pair(edge.visits, ActionValue(edge));
  }));
  root_ = std::move(best);
  simulations_ = 0;
  noisy_ = false;
}

}  // namespace greenroom
