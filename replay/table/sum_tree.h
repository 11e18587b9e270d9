#pragma once

#include <array>
#include <cstddef>
#include <numeric>
#include <vector>

namespace greenroom {

// Masses by index, with their running sums. A sum is always made afresh from its parts, so no
// rounding builds up. A node's eight children share a cache line, which keeps a large tree quick.
class SumTree {
 public:
  double total() const { return total_; }
  double Get(size_t index) const { return levels_.front()[index / kWidth].masses[index % kWidth]; }

  void Set(size_t index, double mass) {
    for (size_t reach = size_t{1} << (3 * levels_.size()); index >= reach; reach *= kWidth) {
      levels_.push_back({Node{{total_}}});
    }
    for (std::vector<Node>& level : levels_) {
      if (index / kWidth >= level.size()) level.resize(index / kWidth + 1);
      auto& masses = level[index / kWidth].masses;
      masses[index % kWidth] = mass;
      mass = std::reduce(masses.begin(), masses.end());
      index /= kWidth;
    }
    total_ = mass;
  }

  // The index at which the running sum passes `target`. It has some mass, whatever the rounding.
  size_t Find(double target) const {
    size_t index = 0;
    for (size_t level = levels_.size(); level-- > 0;) {
      const auto& masses = levels_[level][index].masses;
      size_t child = 0;
      for (size_t i = 0; i < kWidth; ++i) {
        if (masses[i] == 0) continue;
        child = i;
        if (target < masses[i]) break;
        target -= masses[i];
      }
      index = index * kWidth + child;
    }
    return index;
  }

 private:
  static constexpr size_t kWidth = 8;
  struct alignas(64) Node {
    std::array<double, kWidth> masses{};
  };

  std::vector<std::vector<Node>> levels_ = {{Node()}};  // Leaves first.
  double total_ = 0;
};

}  // namespace greenroom
