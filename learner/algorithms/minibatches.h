#pragma once

#include <algorithm>

#include "ATen/ATen.h"

#include "learner/algorithms/update.h"
#include "learner/nn/nested.h"

namespace greenroom {

// Deals a batch's rows into minibatches of one shape. A memory has to be run through time, so then
// it is sequences that are dealt out, and not rows.
class Minibatches {
 public:
  // `states` are the memory's at the start of each sequence, and are undefined if there is none.
  Minibatches(Workshop& workshop, int64_t rows, Tensor states, int64_t batch_size)
      : workshop_(workshop),
        states_(std::move(states)),
        sequences_(states_.defined() ? states_.size(0) : rows),
        length_(rows / sequences_),
        count_(DivideUp(sequences_, std::max<int64_t>(1, workshop.Share(batch_size) / length_))),
        size_(DivideUp(sequences_, count_)) {}

  int64_t count() const { return count_; }

  // One pass in a new order: calls `step` with each minibatch and its states. `Rows` has a Tie()
  // and a member `valid`, and its tensors are time-major.
  template <typename Rows, typename Step>
  void ForEach(Rows rows, const Step& step) {
    Tensor states = states_;
    if (count_ > 1) {
      // A number past the last sequence is padding, which is not valid.
      const Tensor order = Shuffle().view({count_, 1, size_});
      const Tensor sequences = order.clamp_max(sequences_ - 1);
      const Tensor times = at::arange(0, length_ * sequences_, sequences_, order.options());
      const Tensor indices = (sequences + times.unsqueeze(1)).flatten();
      rows = MapTensors(std::move(rows),
                        [&](const Tensor& x) { return TakeRows(x, indices, workshop_.form); });
      rows.valid.view({count_, length_, -1}).mul_(order < sequences_);
      if (states.defined()) states = states.index_select(0, sequences.flatten());
    }
    for (int64_t i = 0; i < count_; ++i)
      step(Narrow(rows, i * size_ * length_, size_ * length_), Narrow(states, i * size_, size_));
  }

 private:
  static int64_t DivideUp(int64_t whole, int64_t part) { return (whole + part - 1) / part; }

  Tensor Shuffle() {
    const Tensor order = at::arange(count_ * size_, at::kLong);
    workshop_.random.Shuffle({order.data_ptr<int64_t>(), static_cast<size_t>(order.numel())});
    return SendTo(workshop_.device, order);
  }

  Workshop& workshop_;
  const Tensor states_;
  const int64_t sequences_;
  const int64_t length_;  // Of each.
  const int64_t count_;
  const int64_t size_;  // In sequences.
};

}  // namespace greenroom
