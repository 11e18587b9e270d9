// What the learner's books cost for each on-policy chunk, with many actors.
#include <deque>

#include "benchmark/benchmark.h"

#include "learner/loop/grant_book.h"

namespace greenroom {
namespace {

void DealGrants(benchmark::State& state) {
  std::deque<uint64_t> out;
  GrantBook book([&](ActorId /*actor*/, const Grant& grant) { out.push_back(grant.id); });
  for (ActorId actor = 0; actor < state.range(0); ++actor) book.AddActor(actor);
  PolicyVersion version = {1, 0};
  book.Open({.batch_chunks = 1}, version);
  while (state.KeepRunning()) {
    book.Stored(out.front());
    book.Admit(out.front(), version);
    out.pop_front();
    ++version.number;
    book.Advance(version);
  }
}

BENCHMARK(DealGrants)->Arg(10)->Arg(10'000);

}  // namespace
}  // namespace greenroom
