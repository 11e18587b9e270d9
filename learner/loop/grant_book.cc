#include "learner/loop/grant_book.h"

#include <algorithm>
#include <iterator>

namespace greenroom {
namespace {

constexpr double kLeastSecondsOverdue = 5;
constexpr double kTimesUsualOverdue = 4;

// Room for the learner to have a batch in hand while every actor works on a chunk and holds the
// next.
double LimiterWindow(const LimiterRules& sizes, int64_t actors) {
  return kMaxGrantsInHand *
         (static_cast<double>(sizes.batch_items) +
          sizes.samples_per_insert * static_cast<double>(sizes.chunk_items * actors));
}

}  // namespace

int64_t GrantWindow(const GrantRules& rules, int64_t actors) {
  // A few actors keep in step. In a crowd some are always between chunks while a batch is learned
  // from, and would wait for its room.
  constexpr int64_t kFew = 8;
  const int64_t for_a_crowd = std::max<int64_t>(0, std::min(actors, rules.batch_chunks) - kFew);
  const int64_t keeps_all_busy =
      kMaxGrantsInHand * std::max(actors, rules.batch_chunks) + for_a_crowd;
  return rules.max_lag ? std::min(keeps_all_busy, rules.batch_chunks * (*rules.max_lag + 1))
                       : keeps_all_busy;
}

std::optional<int64_t> UsefulActors(const GrantRules& rules) {
  if (!rules.max_lag || rules.limiter) return std::nullopt;
  return rules.batch_chunks * (*rules.max_lag + 1);
}

void GrantBook::Open(const GrantRules& rules, PolicyVersion current, int64_t env_steps) {
  const MutexLock lock(mutex_);
  open_ = true;
  env_steps_ = env_steps;
  rules_ = rules;
  if (rules.limiter) {
    sizes_ = *rules.limiter;
    limiter_.emplace(sizes_.min_size, sizes_.samples_per_insert, LimiterWindow(sizes_, 1));
  } else if (inline_) {
    rules_.max_lag = 0;
  }
  current_ = current;
  // A resumed run takes up the turn where an unbroken one would be.
  dealt_ = current.number * rules.batch_chunks;
  if (const std::optional<Ledger> ledger = std::exchange(resumed_, {})) Restore(*ledger);
  Deal();
}

std::optional<GrantBook::Ledger> GrantBook::ledger() const {
  const MutexLock lock(mutex_);
  if (!limiter_) return resumed_;
  Ledger ledger = {held_, limiter_->balance(), dealt_};
  for (const auto& [id, entry] : entries_)
    ledger.outstanding.emplace_back(entry.actor, Grant{id, {}, entry.standing});
  return ledger;
}

void GrantBook::ResumeFrom(Ledger ledger) {
  const MutexLock lock(mutex_);
  resumed_ = std::move(ledger);
}

void GrantBook::Restore(const Ledger& ledger) {
  if (!limiter_) return;
  held_ = ledger.held;
  limiter_->set_balance(ledger.balance);
  dealt_ = ledger.dealt;
  for (const auto& [actor, grant] : ledger.outstanding) {
    if (workers_.contains(actor))
      Give(actor, {grant.id, {current_.incarnation, 0}, grant.standing});
  }
}

void GrantBook::Advance(PolicyVersion current) {
  const MutexLock lock(mutex_);
  current_ = current;
  admitted_ -= std::min(admitted_, rules_.batch_chunks);
  Deal();
}

void GrantBook::Withdraw() {
  const MutexLock lock(mutex_);
  admitted_ -= std::min(admitted_, rules_.batch_chunks);
  Deal();
}

void GrantBook::StartClock() {
  const MutexLock lock(mutex_);
  if (!first_grant_time_) first_grant_time_ = clock_();
}

void GrantBook::Close() {
  const MutexLock lock(mutex_);
  open_ = false;
}

void GrantBook::AddActor(ActorId actor) {
  const MutexLock lock(mutex_);
  if (workers_.try_emplace(actor).second) {
    ranked_.insert(std::ranges::lower_bound(ranked_, actor), actor);
  }
  UpdateTakers(actor);
  Deal();
}

void GrantBook::RemoveActor(ActorId actor) {
  const MutexLock lock(mutex_);
  for (auto it = entries_.begin(); it != entries_.end();) {
    const auto [grant, entry] = *it++;
    if (entry.actor == actor && entry.state != State::kStored) Forget(grant);
  }
  workers_.erase(actor);
  std::erase(ranked_, actor);
  UpdateTakers(actor);
  Deal();
}

void GrantBook::Stored(uint64_t grant, int64_t steps) {
  const MutexLock lock(mutex_);
  env_steps_ += steps;
  if (limiter_) {
    const int64_t items =
        env_steps_ / sizes_.steps_per_item - (env_steps_ - steps) / sizes_.steps_per_item;
    limiter_->Inserted(held_, items);
    held_ = std::min(held_ + items, sizes_.capacity);
    Forget(grant);
    stored_.notify_all();
  } else if (const auto found = entries_.find(grant); found != entries_.end()) {
    LeaveActor(found->second);
  }
  Deal();
}

void GrantBook::Dropped(uint64_t grant) {
  const MutexLock lock(mutex_);
  Forget(grant);
  Deal();
}

bool GrantBook::AwaitSampleTurn(double seconds) {
  MutexLock lock(mutex_);
  const auto allowed = [&]() GR_REQUIRES(mutex_) { return limiter_ && limiter_->CanSample(held_); };
  if (allowed() || inline_) return allowed();
  const double start = clock_();
  const bool turn = stored_.wait_for(lock, Seconds(seconds), allowed);
  totals_.sample_wait_seconds += clock_() - start;
  return turn;
}

void GrantBook::Sampled(int64_t items) {
  const MutexLock lock(mutex_);
  if (limiter_) limiter_->Sampled(items);
  totals_.sampled_items += items;
  Deal();
}

int64_t GrantBook::items_held() const {
  const MutexLock lock(mutex_);
  return held_;
}

void GrantBook::ShardLost(int64_t survivors) {
  const MutexLock lock(mutex_);
  if (survivors == 0) held_ = 0;  // Otherwise a recount follows.
  std::erase_if(entries_, [](const auto& named) { return named.second.state == State::kStored; });
  Deal();
}

void GrantBook::Recount(int64_t items) {
  const MutexLock lock(mutex_);
  held_ = items;
  stored_.notify_all();
  Deal();
}

std::optional<int64_t> GrantBook::Admit(uint64_t grant, PolicyVersion policy) {
  const MutexLock lock(mutex_);
  // A whole batch that is ahead of this chunk makes a newer policy first.
  const int64_t lag = current_.number + admitted_ / rules_.batch_chunks - policy.number;
  const bool ours = policy.incarnation == current_.incarnation;
  const bool fresh = ours && lag >= 0 && lag <= AllowedLag();
  if (ours) Forget(grant);
  if (fresh) ++admitted_;
  Deal();
  return fresh ? std::optional(lag) : std::nullopt;
}

void GrantBook::RenewOverdue() {
  const MutexLock lock(mutex_);
  const double now = clock_();
  std::erase_if(entries_, [&](const auto& named) {
    return named.second.state == State::kStored && now - named.second.since > kLeastSecondsOverdue;
  });
  const double limit = std::max(kLeastSecondsOverdue, kTimesUsualOverdue * usual_seconds_);
  for (auto& [grant, entry] : entries_) {
    // Until some chunk has come, nothing says how long one should take.
    if (entry.state != State::kWithActor || usual_seconds_ == 0 || now - entry.since <= limit)
      continue;
    entry.state = State::kOverdue;
    ++workers_.at(entry.actor).overdue;
    ++overdue_;
    UpdateTakers(entry.actor);
  }
  Deal();
}

int64_t GrantBook::actors() const {
  const MutexLock lock(mutex_);
  return std::ssize(workers_);
}

std::vector<ActorId> GrantBook::ActorsHolding(int grants) const {
  const MutexLock lock(mutex_);
  std::vector<ActorId> busy;
  for (const auto& [actor, worker] : workers_) {
    if (worker.in_hand >= grants) busy.push_back(actor);
  }
  return busy;
}

std::optional<double> GrantBook::first_grant_time() const {
  const MutexLock lock(mutex_);
  return first_grant_time_;
}

GrantStats GrantBook::stats() const {
  const MutexLock lock(mutex_);
  GrantStats stats = totals_;
  stats.chunks_in_progress = in_hand_;
  stats.chunks_queued = std::ssize(entries_) - in_hand_ + admitted_;
  if (holding_back_since_) stats.idle_seconds += clock_() - *holding_back_since_;
  if (limiter_) stats.insert_wait_seconds = stats.idle_seconds;
  return stats;
}

// Left to itself, it is four times the lag of chunks that come in order, so that few are wasted.
int64_t GrantBook::AllowedLag() const {
  const int64_t window = GrantWindow(rules_, std::ssize(workers_));
  return rules_.max_lag.value_or(4 * ((window + rules_.batch_chunks - 1) / rules_.batch_chunks));
}

void GrantBook::LeaveActor(Entry& entry) {
  if (entry.state == State::kStored) return;
  Worker& worker = workers_.at(entry.actor);
  --worker.in_hand;
  --in_hand_;
  if (entry.state == State::kOverdue) {
    --worker.overdue;
    --overdue_;
  }
  UpdateTakers(entry.actor);
  const double now = clock_();
  usual_seconds_ = std::max({now - entry.since, 0.9 * usual_seconds_, 1e-9});
  entry.state = State::kStored;
  entry.since = now;
}

void GrantBook::Forget(uint64_t grant) {
  const auto found = entries_.find(grant);
  if (found == entries_.end()) return;
  LeaveActor(found->second);
  entries_.erase(found);
}

bool GrantBook::HasRoom(int64_t ahead, int64_t window) const {
  return ahead < window && (!limiter_ || limiter_->CanInsert(held_, ahead * sizes_.chunk_items));
}

void GrantBook::Deal() {
  DealAll();
  const double now = clock_();
  totals_.idle_seconds += now - holding_back_since_.value_or(now);
  const bool some_idle = open_ && (inline_ || in_hand_ < std::ssize(workers_));
  holding_back_since_ = some_idle ? std::optional(now) : std::nullopt;
}

// Actors with nothing to do come first, in turn.
void GrantBook::DealAll() {
  if (!open_ || workers_.empty()) return;
  const int64_t actors = std::ssize(workers_);
  if (limiter_) limiter_->set_window(LimiterWindow(sizes_, actors));
  const int64_t window = GrantWindow(rules_, actors);
  int64_t ahead = std::ssize(entries_) - overdue_ + admitted_;
  const ActorId first = ranked_[dealt_ % ranked_.size()];
  for (const std::set<ActorId>& takers : takers_) {
    for (; !takers.empty() && HasRoom(ahead, window); ++ahead) {
      const auto next = takers.lower_bound(first);
      const ActorId actor = next == takers.end() ? *takers.begin() : *next;
      const int64_t rank = std::ranges::lower_bound(ranked_, actor) - ranked_.begin();
      const int64_t used_at = current_.number + ahead / rules_.batch_chunks;
      const int64_t oldest =
          limiter_ ? 0 : std::clamp<int64_t>(used_at - AllowedLag(), 0, current_.number);
      const int64_t env_steps = env_steps_ + ahead * sizes_.chunk_items * sizes_.steps_per_item;
      Give(actor, {++dealt_, {current_.incarnation, oldest}, {env_steps, rank, actors}});
    }
  }
}

// Follows each change to an actor's Worker.
void GrantBook::UpdateTakers(ActorId actor) {
  for (std::set<ActorId>& takers : takers_) takers.erase(actor);
  const auto found = workers_.find(actor);
  if (found == workers_.end()) return;
  const Worker& worker = found->second;
  if (worker.overdue == 0 && worker.in_hand < kMaxGrantsInHand)
    takers_[worker.in_hand].insert(actor);
}

void GrantBook::Give(ActorId actor, const Grant& grant) {
  entries_[grant.id] = {actor, State::kWithActor, clock_(), grant.standing};
  if (!first_grant_time_) first_grant_time_ = clock_();
  ++workers_.at(actor).in_hand;
  ++in_hand_;
  UpdateTakers(actor);
  send_(actor, grant);
}

}  // namespace greenroom
