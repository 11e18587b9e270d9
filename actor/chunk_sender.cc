#include "actor/chunk_sender.h"

#include "common/rpc/codec.h"

namespace greenroom {

// Each shard of a table should hold a fair sample of all the actors' items. A queue's need not.
ChunkSender::ChunkSender(const ChunkPlan& plan, ShardDirectory& shards, Connection& learner,
                         ActorCounters& counters)
    : learner_(learner),
      counters_(counters),
      writer_(plan.Tables(), shards, std::bind_front(&ChunkSender::Report, this),
              /*keeps_to_one=*/!plan.holds_items()) {}

absl::Status ChunkSender::Write(Chunk chunk) {
  counters_.sent_steps = counters_.steps.load();
  {
    const MutexLock lock(mutex_);
    under_way_.push_back(chunk.policy);
    counters_.queued = static_cast<int>(under_way_.size());
  }
  return writer_.Write(std::move(chunk));
}

void ChunkSender::Flush() {
  MutexLock lock(mutex_);
  reported_.wait(lock, learner_.ended(), [&]() GR_REQUIRES(mutex_) { return under_way_.empty(); });
}

void ChunkSender::Report(const Work& work, const absl::Status& fate) {
  v1::MemberMessage message;
  MutexLock lock(mutex_);
  if (absl::IsInvalidArgument(fate)) {
    message.set_failure(Within("replay refused a chunk", fate).message());
  } else {
    ++(fate.ok() ? counters_.stored : counters_.dropped);
    message.mutable_receipt()->set_stored(fate.ok());
    Encode(work, *message.mutable_receipt()->mutable_work());
    Encode(under_way_.front(), *message.mutable_receipt()->mutable_policy());
  }
  lock.Unlock();
  learner_.Send(message);
  lock.Lock();
  under_way_.pop_front();
  counters_.queued = learner_.ended().stop_requested() ? 0 : static_cast<int>(under_way_.size());
  reported_.notify_all();
}

}  // namespace greenroom
