// The agents of a game act at different rates, so each has its steps kept apart until a chunk is
// cut from them.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"

#include "policy/file/policy_file.h"

namespace greenroom {

inline std::string_view RowOf(const Column& column, int64_t row) {
  const size_t size = column.bytes().size() / column.shape().front();
  return column.bytes().substr(row * size, size);
}

// The rows of one agent of one environment, as chunk.h has them. Its newest row is never whole: it
// awaits an action, or that action's outcome, or is an episode's final observation.
class Tape {
 public:
  // Where each column is in a row's bytes. A policy's tapes share one.
  struct Layout {
    struct Field {
      std::string name;
      size_t offset = 0;
      size_t size = 0;
    };

    static absl::StatusOr<Layout> Of(const PolicyDescription& policy, const ChunkPlan& plan);

    std::vector<Field> observed;  // With kCriticState.
    std::vector<Field> chosen;    // The action, and the outputs that the plan records.
    Field state;                  // The memory that met the observation. It may have no size.
    size_t size = 0;
    int64_t history = 0;  // How many rows of the last chunk the next one needs.
  };
  struct Outcome {
    float reward = 0;
    uint8_t terminated = 0;
    uint8_t truncated = 0;
    uint8_t valid = 0;
  };
  using Reader = absl::FunctionRef<std::string_view(const std::string& leaf)>;

  // `layout` must outlive it. `agent_index` is what its rows have for kAgentIndex.
  Tape(const Layout& layout, int64_t agent_index);

  // What happens to the agent. A reward or an end that follows no action is not recorded.
  void Observe(Reader observation);
  void Act(const Columns& outputs, int64_t row);
  void Reward(float reward);
  void End(bool terminated, Reader observation);
  // Cuts an episode that is under way as a time limit would, at its last observation.
  void Interrupt();

  // How many whole rows are new. With `followed_by_outputs`, only those whose next row has its own.
  int64_t ready(bool followed_by_outputs) const;

  // Rows count from the first that is new, so those of the history are below 0.
  std::string_view At(int64_t row, const Layout::Field& field) const;
  const Outcome& OutcomeAt(int64_t row) const { return outcomes_[layout_->history + row]; }
  float running_return() const { return running_return_; }  // Before row 0.

  // The first `rows` are in a chunk.
  void Advance(int64_t rows, double gamma);

 private:
  enum class Awaits : uint8_t { kEpisode, kAction, kOutcome };

  void Write(const Layout::Field& field, std::string_view bytes);

  const Layout* layout_;
  int64_t agent_index_;
  std::string bytes_;
  std::vector<Outcome> outcomes_;
  Awaits awaits_ = Awaits::kEpisode;
  float running_return_ = 0;
};

}  // namespace greenroom
