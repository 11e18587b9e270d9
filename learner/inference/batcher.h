#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <thread>

#include "common/os/mutex.h"
#include "learner/inference/engine.h"
#include "policy/acting/inputs.h"
#include "policy/acting/remote_policy.h"

namespace greenroom {

struct BatchRules {
  int64_t environments = 1;     // Of each slot.
  std::optional<int64_t> size;  // In observations.
  double wait_seconds = 0;
};

struct BatchStats {
  int64_t slots = 0;
  int64_t waiting = 0;  // Observations that are in no batch yet.
  int64_t observations = 0;
  // Batches, by why they left:
  int64_t full = 0;      // They had their size.
  int64_t complete = 0;  // No other question was on its way.
  int64_t overdue = 0;   // Their first question had waited long enough.
  double busy_seconds = 0;
  double wait_seconds = 0;  // Summed over the observations.
};

// Gathers actors' questions into batches, and runs those on a thread of its own with the newest
// weights. It knows no socket and no LibTorch. Thread-safe.
class Batcher {
 public:
  // One actor's place, which holds its frame stacks and its memory. It must not outlive the
  // batcher. Not thread-safe.
  class Slot {
   public:
    explicit Slot(Batcher& batcher);
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot();

    using Done = std::function<void(absl::StatusOr<Answer>)>;

    // These two are as InferenceLink's. A question that does not fit gets kInvalidArgument at once,
    // and any other its answer on the batcher's thread. Until then, the slot must be left alone.
    void Ask(Question question, const Columns& observations,
             std::span<const uint8_t> episode_starts, Done done);
    void Rest();

   private:
    friend class Batcher;

    absl::Status Fill(const Columns& observations, std::span<const uint8_t> episode_starts);
    void Finish(absl::StatusOr<Answer> answer);

    Batcher& batcher_;
    PolicyInputs past_;
    // The batcher's, while the slot waits:
    Columns inputs_;
    Question question_ = Question::kStep;
    Done done_;
    double asked_at_ = 0;
  };

  Batcher(PolicyDescription policy, BatchRules rules, std::unique_ptr<InferenceEngine> engine);

  const PolicyDescription& description() const { return description_; }

  // Any batch that leaves after this has `policy`'s weights, or newer ones.
  void Publish(std::shared_ptr<const PolicyFile> policy);

  BatchStats stats() const;

 private:
  void RunAll(const std::stop_token& stop);
  std::vector<absl::StatusOr<Answer>> Run(std::span<Slot* const> batch,
                                          const std::shared_ptr<const PolicyFile>& policy);
  absl::StatusOr<Columns> Compute(std::span<Slot* const> batch,
                                  const std::shared_ptr<const PolicyFile>& policy);

  bool IsFull(size_t questions) const GR_REQUIRES(mutex_);
  bool IsReady() const GR_REQUIRES(mutex_) { return IsFull(waiting_.size()) || expected_.empty(); }
  std::vector<Slot*> TakeBatch() GR_REQUIRES(mutex_);

  const PolicyDescription description_;
  const BatchRules rules_;
  // The thread's own:
  const std::unique_ptr<InferenceEngine> engine_;
  std::shared_ptr<const PolicyFile> loaded_;

  mutable Mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<const PolicyFile> newest_ GR_GUARDED_BY(mutex_);
  std::deque<Slot*> waiting_ GR_GUARDED_BY(mutex_);
  // Answered in the midst of a chunk, and not yet late.
  std::set<const Slot*> expected_ GR_GUARDED_BY(mutex_);
  BatchStats stats_ GR_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace greenroom
