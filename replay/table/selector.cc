#include "replay/table/selector.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "replay/table/sum_tree.h"

namespace greenroom {
namespace {

constexpr Slot kNone = std::numeric_limits<Slot>::max();

template <typename T>
T& Grown(std::vector<T>& by_slot, Slot slot) {
  if (slot >= by_slot.size()) by_slot.resize(size_t{slot} + 1);
  return by_slot[slot];
}

class Uniform final : public Selector {
 public:
  void Insert(Slot slot, double /*priority*/) override {
    Grown(positions_, slot) = slots_.size();
    slots_.push_back(slot);
  }

  void Remove(Slot slot) override {
    positions_[slots_.back()] = positions_[slot];
    slots_[positions_[slot]] = slots_.back();
    slots_.pop_back();
  }

  Choice Select(Random& random) const override {
    return {slots_[random.Below(std::ssize(slots_))], 1 / static_cast<double>(slots_.size())};
  }

  std::vector<Slot> Order() const override { return slots_; }

 private:
  std::vector<Slot> slots_;
  std::vector<uint32_t> positions_;
};

// A list in order of insertion.
class ByAge final : public Selector {
 public:
  explicit ByAge(bool oldest) : picks_oldest_(oldest) {}

  void Insert(Slot slot, double /*priority*/) override {
    Grown(links_, slot) = {newest_, kNone};
    (newest_ == kNone ? oldest_ : links_[newest_].newer) = slot;
    newest_ = slot;
  }

  void Remove(Slot slot) override {
    const auto [older, newer] = links_[slot];
    (older == kNone ? oldest_ : links_[older].newer) = newer;
    (newer == kNone ? newest_ : links_[newer].older) = older;
  }

  Choice Select(Random& /*random*/) const override { return {picks_oldest_ ? oldest_ : newest_}; }

 private:
  struct Link {
    Slot older;
    Slot newer;
  };

  const bool picks_oldest_;
  std::vector<Link> links_;
  Slot oldest_ = kNone;
  Slot newest_ = kNone;
};

// The lowest of sign · priority. Of equals, the oldest.
class Heap final : public Selector {
 public:
  explicit Heap(double sign) : sign_(sign) {}

  void Insert(Slot slot, double priority) override {
    Grown(positions_, slot) = entries_.size();
    entries_.push_back({sign_ * priority, ++inserted_, slot});
    Settle(entries_.size() - 1);
  }

  void Update(Slot slot, double priority) override {
    entries_[positions_[slot]].key = sign_ * priority;
    Settle(positions_[slot]);
  }

  void Remove(Slot slot) override {
    const size_t at = positions_[slot];
    Swap(at, entries_.size() - 1);
    entries_.pop_back();
    if (at < entries_.size()) Settle(at);
  }

  Choice Select(Random& /*random*/) const override { return {entries_.front().slot}; }

 private:
  struct Entry {
    double key;
    uint64_t age;
    Slot slot;
  };

  bool Before(size_t a, size_t b) const {
    return std::tie(entries_[a].key, entries_[a].age) < std::tie(entries_[b].key, entries_[b].age);
  }

  void Swap(size_t a, size_t b) {
    std::swap(entries_[a], entries_[b]);
    positions_[entries_[a].slot] = a;
    positions_[entries_[b].slot] = b;
  }

  void Settle(size_t at) {
    for (; at > 0 && Before(at, (at - 1) / 2); at = (at - 1) / 2) Swap(at, (at - 1) / 2);
    for (size_t child = 2 * at + 1; child < entries_.size(); at = child, child = 2 * at + 1) {
      if (child + 1 < entries_.size() && Before(child + 1, child)) ++child;
      if (!Before(child, at)) break;
      Swap(at, child);
    }
  }

  const double sign_;
  std::vector<Entry> entries_;
  std::vector<uint32_t> positions_;
  uint64_t inserted_ = 0;
};

// Schaul et al. (2016).
class Prioritized final : public Selector {
 public:
  explicit Prioritized(double alpha) : alpha_(alpha) {}

  void Insert(Slot slot, double priority) override { Update(slot, priority); }

  // Beside any real mass the floor is nothing. It lets a table whose priorities are all 0 be used.
  void Update(Slot slot, double priority) override {
    constexpr double kFloor = 1e-200;
    tree_.Set(slot, priority > 0 ? std::max(std::pow(priority, alpha_), kFloor) : kFloor);
  }

  void Remove(Slot slot) override { tree_.Set(slot, 0); }

  Choice Select(Random& random) const override {
    const auto slot = static_cast<Slot>(tree_.Find(random.Uniform(0, tree_.total())));
    return {slot, tree_.Get(slot) / tree_.total()};
  }

  double Mass(int64_t /*size*/) const override { return tree_.total(); }

 private:
  const double alpha_;
  SumTree tree_;
};

}  // namespace

std::vector<std::string> SelectorNames() {
  return {"prioritized", "uniform", "fifo", "lifo", "min_heap", "max_heap"};
}

bool ReadsPriorities(std::string_view name) {
  return name == "prioritized" || name.ends_with("_heap");
}

std::unique_ptr<Selector> MakeSelector(std::string_view name, double alpha) {
  if (name == "prioritized") return std::make_unique<Prioritized>(alpha);
  if (name == "uniform") return std::make_unique<Uniform>();
  if (name == "fifo" || name == "lifo") return std::make_unique<ByAge>(name == "fifo");
  CHECK(name == "min_heap" || name == "max_heap") << name;
  return std::make_unique<Heap>(name == "min_heap" ? 1 : -1);
}

}  // namespace greenroom
