// An LSTM's cell, as policy/ops/lstm.cc defines it. A row is one sequence, and a column one unit.
#pragma once

#include "learner/kernels/shared.h"

namespace greenroom::kernels {

GR_SHARED float Sigmoid(float x) { return 1 / (1 + Exp(-x)); }
GR_SHARED float Tanh(float x) { return 2 * Sigmoid(2 * x) - 1; }

struct LstmCell {
  GR_SHARED void operator()(int64_t i) const { At(i / columns, i % columns); }

  GR_SHARED void At(int64_t row, int64_t unit) const {
    const int64_t i = row * columns + unit;
    const int64_t first = 4 * row * columns + unit;
    const float input = Sigmoid(sums[first] + recalled[first]);
    const float forget = Sigmoid(sums[first + columns] + recalled[first + columns] + 1);
    const float shown = Sigmoid(sums[first + 2 * columns] + recalled[first + 2 * columns]);
    const float news = Tanh(sums[first + 3 * columns] + recalled[first + 3 * columns]);
    gates[first] = input;
    gates[first + columns] = forget;
    gates[first + 2 * columns] = shown;
    gates[first + 3 * columns] = news;
    const float fresh = forget * cell[i] + input * news;
    squashed[i] = Tanh(fresh);
    output[i] = shown * squashed[i];
    next_hidden[i] = keep[row] * output[i];
    next_cell[i] = keep[row] * fresh;
  }

  int64_t columns;
  const float* sums;      // [rows, 4, columns], as are the next and `gates`.
  const float* recalled;  // What the hidden state adds to them.
  const float* cell;
  const float* keep;  // 0 for a row whose episode ends here.
  float* gates;
  float* squashed;
  float* output;
  float* next_hidden;
  float* next_cell;
};

// `d_hidden` and `d_cell` are the next state's gradients. It leaves the earlier cell's in `d_cell`.
struct LstmCellBackward {
  GR_SHARED void operator()(int64_t i) const { At(i / columns, i % columns); }

  GR_SHARED void At(int64_t row, int64_t unit) const {
    const int64_t i = row * columns + unit;
    const int64_t first = 4 * row * columns + unit;
    const float input = gates[first];
    const float forget = gates[first + columns];
    const float shown = gates[first + 2 * columns];
    const float news = gates[first + 3 * columns];
    const float d_shown = d_output[i] + keep[row] * d_hidden[i];
    const float d_fresh = keep[row] * d_cell[i] + d_shown * shown * (1 - squashed[i] * squashed[i]);
    d_sums[first] = d_fresh * news * input * (1 - input);
    d_sums[first + columns] = d_fresh * cell[i] * forget * (1 - forget);
    d_sums[first + 2 * columns] = d_shown * squashed[i] * shown * (1 - shown);
    d_sums[first + 3 * columns] = d_fresh * input * (1 - news * news);
    d_cell[i] = d_fresh * forget;
  }

  int64_t columns;
  const float* cell;
  const float* keep;
  const float* gates;
  const float* squashed;
  const float* d_output;
  const float* d_hidden;
  float* d_cell;
  float* d_sums;
};

}  // namespace greenroom::kernels
