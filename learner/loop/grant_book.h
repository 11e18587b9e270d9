// Grants are a run's one source of back-pressure: an actor makes a chunk only when granted one.
#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "common/os/clock.h"
#include "common/os/mutex.h"
#include "learner/plan.h"
#include "replay/table/limiter.h"

namespace greenroom {

using ActorId = int64_t;

// One to work on, and one to go on with while the learner hears of the first.
inline constexpr int kMaxGrantsInHand = 2;

// How many chunks may be granted and not yet learned from.
int64_t GrantWindow(const GrantRules& rules, int64_t actors);

// The most actors that can work at once, if the lag that is allowed sets a limit.
std::optional<int64_t> UsefulActors(const GrantRules& rules);

struct GrantStats {
  int64_t chunks_in_progress = 0;  // With actors.
  int64_t chunks_queued = 0;       // Made, and not yet learned from.
  int64_t sampled_items = 0;
  // How long the limiter has held back the learner, and grants.
  double sample_wait_seconds = 0;
  double insert_wait_seconds = 0;
  double idle_seconds = 0;  // For which some actor has had no grant, whatever the reason.
};

// Keeps the window full. On-policy, it decides which chunks are fresh enough to use. Off-policy, it
// holds the run's one limiter, in which each grant reserves room. Thread-safe.
class GrantBook {
 public:
  // Called with the book's lock held, so it must not call back.
  using Send = std::function<void(ActorId, const Grant&)>;

  // All that an off-policy book knows, for an inline run to go on from.
  struct Ledger {
    int64_t held = 0;
    double balance = 0;
    uint64_t dealt = 0;
    std::vector<std::pair<ActorId, Grant>> outstanding;  // Oldest first.
  };

  explicit GrantBook(Send send, std::function<double()> clock = Now)
      : send_(std::move(send)), clock_(std::move(clock)) {}

  // For actors on the learner's own thread: no lag is allowed, and nothing is waited for.
  void SetInline() { inline_ = true; }

  // Starts dealing, with `current` published.
  void Open(const GrantRules& rules, PolicyVersion current, int64_t env_steps = 0);
  // The batch has been used, and `current` published.
  void Advance(PolicyVersion current);
  // The batch has been lost, and nothing learned from it.
  void Withdraw();
  // Training time counts from the first grant, or where there will be none, from this.
  void StartClock();
  // Stops dealing.
  void Close();

  // Nothing before an off-policy book has opened or been given a ledger.
  std::optional<Ledger> ledger() const;
  // Open will take up from here, and send the outstanding grants again.
  void ResumeFrom(Ledger ledger);

  void AddActor(ActorId actor);
  void RemoveActor(ActorId actor);

  // An actor's word that a grant's chunk is in replay, or never will be.
  void Stored(uint64_t grant, int64_t steps = 0);
  void Dropped(uint64_t grant);
  // A shard has died with whatever it held, and `survivors` others have not.
  void ShardLost(int64_t survivors);
  // The live shards say that they hold this many items. That earns no samples.
  void Recount(int64_t items);

  // Off-policy: waits up to `seconds` for the limiter to allow a batch.
  bool AwaitSampleTurn(double seconds);
  void Sampled(int64_t items);
  int64_t items_held() const;

  // A chunk has reached the learner. Returns its lag if it joins the batch, and nothing if it is
  // stale.
  std::optional<int64_t> Admit(uint64_t grant, PolicyVersion policy);

  // Gives overdue grants again. Call it only when there is nothing to read, so that a slow learner
  // does not blame its actors.
  void RenewOverdue();

  int64_t actors() const;
  std::vector<ActorId> ActorsHolding(int grants) const;  // That many, or more.
  std::optional<double> first_grant_time() const;
  GrantStats stats() const;

 private:
  enum class State : uint8_t {
    kWithActor,
    kOverdue,  // With the actor still, but outside the window. That actor gets no more meanwhile.
    kStored,
  };
  struct Entry {
    ActorId actor = 0;
    State state = State::kWithActor;
    double since = 0;
    Standing standing;
  };
  struct Worker {
    int in_hand = 0;
    int overdue = 0;
  };

  int64_t AllowedLag() const GR_REQUIRES(mutex_);
  void LeaveActor(Entry& entry) GR_REQUIRES(mutex_);
  void Forget(uint64_t grant) GR_REQUIRES(mutex_);
  bool HasRoom(int64_t ahead, int64_t window) const GR_REQUIRES(mutex_);
  void Deal() GR_REQUIRES(mutex_);
  void DealAll() GR_REQUIRES(mutex_);
  void Give(ActorId actor, const Grant& grant) GR_REQUIRES(mutex_);
  void UpdateTakers(ActorId actor) GR_REQUIRES(mutex_);
  void Restore(const Ledger& ledger) GR_REQUIRES(mutex_);

  const Send send_;
  const std::function<double()> clock_;

  bool inline_ = false;

  mutable Mutex mutex_;
  bool open_ GR_GUARDED_BY(mutex_) = false;
  GrantRules rules_ GR_GUARDED_BY(mutex_);
  PolicyVersion current_ GR_GUARDED_BY(mutex_);
  std::map<ActorId, Worker> workers_ GR_GUARDED_BY(mutex_);
  // In order, so that an actor's place is its rank.
  std::vector<ActorId> ranked_ GR_GUARDED_BY(mutex_);
  // The actors that may take a grant, by how many they hold.
  std::array<std::set<ActorId>, kMaxGrantsInHand> takers_ GR_GUARDED_BY(mutex_);
  std::map<uint64_t, Entry> entries_ GR_GUARDED_BY(mutex_);
  int64_t overdue_ GR_GUARDED_BY(mutex_) = 0;
  int64_t in_hand_ GR_GUARDED_BY(mutex_) = 0;   // Over all the workers.
  int64_t admitted_ GR_GUARDED_BY(mutex_) = 0;  // In the batch being gathered or learned from.
  uint64_t dealt_ GR_GUARDED_BY(mutex_) = 0;
  // From a grant to its chunk, for the slower chunks of late.
  double usual_seconds_ GR_GUARDED_BY(mutex_) = 0;
  std::optional<double> first_grant_time_ GR_GUARDED_BY(mutex_);
  int64_t env_steps_ GR_GUARDED_BY(mutex_) = 0;
  std::optional<Limiter> limiter_ GR_GUARDED_BY(mutex_);
  LimiterRules sizes_ GR_GUARDED_BY(mutex_);
  // The last recount and the steps stored since. It may pass what the shards that are left can
  // hold, so that min_size is never out of reach.
  int64_t held_ GR_GUARDED_BY(mutex_) = 0;
  std::optional<Ledger> resumed_ GR_GUARDED_BY(mutex_);
  std::condition_variable stored_;
  GrantStats totals_ GR_GUARDED_BY(mutex_);
  // Set while an actor has no grant.
  std::optional<double> holding_back_since_ GR_GUARDED_BY(mutex_);
};

}  // namespace greenroom
