// A selector picks among a table's items. The same ones serve to sample and to evict.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/core/random.h"

namespace greenroom {

// A table's own number for a place that holds an item. Slots are small, and are used again.
using Slot = uint32_t;

// Priorities are finite and not negative. Not thread-safe.
class Selector {
 public:
  struct Choice {
    Slot slot = 0;
    double probability = 1;
  };

  virtual ~Selector() = default;

  virtual void Insert(Slot slot, double priority) = 0;
  virtual void Update(Slot /*slot*/, double /*priority*/) {}
  virtual void Remove(Slot slot) = 0;

  // There must be an item.
  virtual Choice Select(Random& random) const = 0;

  // How much of a draw over several tables this one's `size` items deserve.
  virtual double Mass(int64_t size) const { return static_cast<double>(size); }

  // The order in which to insert the items into a new selector, for it to choose as this one would.
  // Empty if oldest first will do.
  virtual std::vector<Slot> Order() const { return {}; }
};

std::vector<std::string> SelectorNames();

// Whether priorities sway the selector of that name.
bool ReadsPriorities(std::string_view name);

// `name` is one of those. "prioritized" picks in proportion to priority^alpha.
std::unique_ptr<Selector> MakeSelector(std::string_view name, double alpha);

}  // namespace greenroom
