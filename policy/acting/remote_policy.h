// Central inference, as an actor sees it. The learner runs the graph, and the actor runs the heads,
// so it draws and explores just as it would with weights of its own.
#pragma once

#include <memory>
#include <span>

#include "policy/acting/chooser.h"
#include "policy/acting/inputs.h"
#include "policy/acting/policy.h"

namespace greenroom {

// The graph's values that an actor is sent, with their types for one environment: the heads'
// parameters, those that the plan records, and kNextState.
absl::StatusOr<Schema> ServedValues(const PolicyDescription& description, const ChunkPlan& plan);

// A step moves the frame stacks and the memory on. A peek leaves them as they were.
enum class Question : uint8_t { kStep, kPeek };

struct Answer {
  Columns values;         // ServedValues, for each environment.
  PolicyVersion version;  // Of the weights behind them.
};

// One actor's line to wherever its graph runs. As a PolicySource it always gives the same file,
// which has a description and no weights. Not thread-safe.
class InferenceLink : public PolicySource {
 public:
  // Observations are single frames. Blocks, and fails with kCancelled if the line has ended.
  virtual absl::StatusOr<Answer> Ask(Question question, const Columns& observations,
                                     std::span<const uint8_t> episode_starts) = 0;

  // No question will come for a while, so no batch should wait for one.
  virtual void Rest() = 0;

  // That of the last answer.
  virtual PolicyVersion version() const = 0;
};

// Of the graph's values, Act returns only the inputs and those that are served.
class RemotePolicy final : public Policy {
 public:
  // `link` must outlive it.
  RemotePolicy(int64_t batch, ActionChooser::Mode mode, InferenceLink& link)
      : batch_(batch), link_(link), inputs_(batch), chooser_(batch, mode) {}

  void Seed(int64_t index, uint64_t seed) { chooser_.Seed(index, seed); }

  absl::Status Load(std::shared_ptr<const PolicyFile> file) override;
  absl::StatusOr<Columns*> Act(const Columns& observations,
                               std::span<const uint8_t> episode_starts) override;

  // Its stacks and its memory are at the other end, and last only as long as the link.
  Columns Save() const override { return {}; }
  absl::Status Restore(const Columns& /*state*/) override {
    return absl::UnimplementedError("central inference cannot restore a policy's state");
  }

 private:
  const int64_t batch_;
  InferenceLink& link_;
  Columns values_;
  PolicyInputs inputs_;  // In step with those at the other end, for chunks to record.
  ActionChooser chooser_;
};

}  // namespace greenroom
