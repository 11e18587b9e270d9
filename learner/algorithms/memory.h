#pragma once

#include "learner/nn/fused/lstm.h"
#include "learner/nn/network.h"

namespace greenroom {

// Runs a network's LSTM through time, as its actors did.
class Memory {
 public:
  struct Unrolled {
    Tensor outputs;  // [rows · B, units]
    Tensor state;    // [B, 2 · units], for the row that follows.
  };

  // `form` is the workshop's, which may change.
  Memory(const Network& network, Network::Weights weights, const Form& form);

  // `features` is [rows · B, ...] and `state` is that of the first row. An episode starts, and the
  // state is 0, after each row where `valid` is 0. It is float32 [rows, B], and may lack the last
  // row.
  Unrolled Unroll(const Tensor& features, Tensor state, const Tensor& valid) const;

 private:
  const Form& form_;
  Function gates_;
  Function step_;
  LstmLayer lstm_;
};

}  // namespace greenroom
