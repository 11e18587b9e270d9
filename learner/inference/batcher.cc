#include "learner/inference/batcher.h"

#include "common/data/kernels.h"
#include "common/os/clock.h"

namespace greenroom {

Batcher::Slot::Slot(Batcher& batcher)
    : batcher_(batcher),
      past_(batcher.rules_.environments),
      inputs_(Allocate(Batched(batcher.description_.Inputs(), {batcher.rules_.environments}))) {
  past_.Describe(batcher.description_);
  const MutexLock lock(batcher_.mutex_);
  ++batcher_.stats_.slots;
}

Batcher::Slot::~Slot() {
  Rest();
  const MutexLock lock(batcher_.mutex_);
  --batcher_.stats_.slots;
}

void Batcher::Slot::Ask(Question question, const Columns& observations,
                        std::span<const uint8_t> episode_starts, Done done) {
  question_ = question;
  if (const absl::Status fits = Fill(observations, episode_starts); !fits.ok()) {
    done(Invalid(fits.message()));
    return;
  }
  done_ = std::move(done);
  const MutexLock lock(batcher_.mutex_);
  asked_at_ = Now();
  batcher_.expected_.erase(this);
  batcher_.waiting_.push_back(this);
  if (batcher_.waiting_.size() == 1 || batcher_.IsReady()) batcher_.changed_.notify_one();
}

absl::Status Batcher::Slot::Fill(const Columns& observations,
                                 std::span<const uint8_t> episode_starts) {
  if (std::ssize(episode_starts) != batcher_.rules_.environments) {
    return Invalid("the question is about ", episode_starts.size(),
                   " environments, and envs_per_actor is ", batcher_.rules_.environments);
  }
  if (question_ == Question::kStep) return past_.Fill(observations, episode_starts, inputs_);
  return PolicyInputs(past_).Fill(observations, episode_starts, inputs_);
}

void Batcher::Slot::Finish(absl::StatusOr<Answer> answer) {
  if (answer.ok() && question_ == Question::kStep) past_.Remember(answer->values);
  std::exchange(done_, nullptr)(std::move(answer));
}

void Batcher::Slot::Rest() {
  const MutexLock lock(batcher_.mutex_);
  batcher_.expected_.erase(this);
  if (!batcher_.waiting_.empty() && batcher_.IsReady()) batcher_.changed_.notify_one();
}

Batcher::Batcher(PolicyDescription policy, BatchRules rules,
                 std::unique_ptr<InferenceEngine> engine)
    : description_(std::move(policy)),
      rules_(rules),
      engine_(std::move(engine)),
      thread_([this](const std::stop_token& stop) { RunAll(stop); }) {}

void Batcher::Publish(std::shared_ptr<const PolicyFile> policy) {
  const MutexLock lock(mutex_);
  newest_ = std::move(policy);
}

BatchStats Batcher::stats() const {
  const MutexLock lock(mutex_);
  BatchStats stats = stats_;
  stats.waiting = std::ssize(waiting_) * rules_.environments;
  return stats;
}

void Batcher::RunAll(const std::stop_token& stop) {
  kernels::FlushDenormals();
  MutexLock lock(mutex_);
  while (changed_.wait(lock, stop, [&]() GR_REQUIRES(mutex_) { return !waiting_.empty(); })) {
    const double left = waiting_.front()->asked_at_ + rules_.wait_seconds - Now();
    if (left > 0)
      changed_.wait_for(lock, stop, Seconds(left), [&]() GR_REQUIRES(mutex_) { return IsReady(); });
    const std::vector<Slot*> batch = TakeBatch();
    const std::shared_ptr<const PolicyFile> policy = newest_;
    lock.Unlock();
    const double start = Now();
    std::vector<absl::StatusOr<Answer>> answers = Run(batch, policy);
    lock.Lock();
    stats_.busy_seconds += Now() - start;
    expected_.insert(batch.begin(), batch.end());
    lock.Unlock();
    for (size_t i = 0; i < batch.size(); ++i) batch[i]->Finish(std::move(answers[i]));
    lock.Lock();
  }
}

bool Batcher::IsFull(size_t questions) const {
  return rules_.size && static_cast<int64_t>(questions) * rules_.environments >= *rules_.size;
}

std::vector<Batcher::Slot*> Batcher::TakeBatch() {
  if (IsFull(waiting_.size())) {
    ++stats_.full;
  } else if (expected_.empty()) {
    ++stats_.complete;
  } else {
    ++stats_.overdue;
    expected_.clear();  // So a slow or frozen actor holds up one batch, and not every one.
  }
  std::vector<Slot*> batch;
  const double now = Now();
  for (; !waiting_.empty() && !IsFull(batch.size()); waiting_.pop_front()) {
    batch.push_back(waiting_.front());
    stats_.observations += rules_.environments;
    stats_.wait_seconds +=
        static_cast<double>(rules_.environments) * (now - batch.back()->asked_at_);
  }
  return batch;
}

std::vector<absl::StatusOr<Answer>> Batcher::Run(std::span<Slot* const> batch,
                                                 const std::shared_ptr<const PolicyFile>& policy) {
  const absl::StatusOr<Columns> outputs = Compute(batch, policy);
  std::vector<absl::StatusOr<Answer>> answers;
  if (!outputs.ok()) answers.resize(batch.size(), outputs.status());
  for (int64_t first = 0; answers.size() < batch.size(); first += rules_.environments) {
    Answer answer = {.version = policy->version};
    for (const auto& [name, column] : *outputs) {
      answer.values.emplace(name, column.Rows(first, first + rules_.environments));
    }
    answers.emplace_back(std::move(answer));
  }
  return answers;
}

absl::StatusOr<Columns> Batcher::Compute(std::span<Slot* const> batch,
                                         const std::shared_ptr<const PolicyFile>& policy) {
  if (policy == nullptr) return Invalid("no policy has been published");
  if (policy != loaded_) {
    loaded_ = nullptr;
    GR_RETURN_IF_ERROR(engine_->Load(policy->weights));
    loaded_ = policy;
  }
  std::vector<const Columns*> parts;
  parts.reserve(batch.size());
  for (const Slot* slot : batch) parts.push_back(&slot->inputs_);
  return engine_->Run(parts);
}

}  // namespace greenroom
