// What each of replay's selectors costs, in a table of a million items.
#include "benchmark/benchmark.h"

#include "replay/table/selector.h"

namespace greenroom {
namespace {

constexpr Slot kItems = 1'000'000;

std::unique_ptr<Selector> Filled(std::string_view name, Random& random) {
  std::unique_ptr<Selector> selector = MakeSelector(name, 0.6);
  for (Slot slot = 0; slot < kItems; ++slot) selector->Insert(slot, random.Uniform());
  return selector;
}

void Select(benchmark::State& state, const std::string& name) {
  Random random(1);
  const auto selector = Filled(name, random);
  while (state.KeepRunning()) benchmark::DoNotOptimize(selector->Select(random));
}

void Update(benchmark::State& state, const std::string& name) {
  Random random(1);
  const auto selector = Filled(name, random);
  while (state.KeepRunning()) selector->Update(random.Below(kItems), random.Uniform());
}

// As a full table does for each new item.
void Replace(benchmark::State& state, const std::string& name) {
  Random random(1);
  const auto selector = Filled(name, random);
  for (Slot slot = 0; state.KeepRunning(); slot = (slot + 1) % kItems) {
    selector->Remove(slot);
    selector->Insert(slot, random.Uniform());
  }
}

const bool kRegistered = [] {
  for (const std::string& name : SelectorNames()) {
    const auto add = [&](std::string_view what, auto function) {
      benchmark::RegisterBenchmark(absl::StrCat("Selector/", what, "/", name), function, name);
    };
    add("select", Select);
    add("replace", Replace);
    if (ReadsPriorities(name)) add("update", Update);
  }
  return true;
}();

}  // namespace
}  // namespace greenroom
