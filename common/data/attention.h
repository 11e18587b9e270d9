// Attention (Vaswani et al., 2017) over a short sequence, as single-threaded SIMD kernels.
#pragma once

#include <cstdint>

namespace greenroom::kernels {

// Rows that need not follow each other, such as one head's.
struct Rows {
  float* operator[](int64_t row) const { return data + row * stride; }

  float* data = nullptr;
  int64_t stride = 0;
};

// One head of one example: softmax(scale · query · keyᵀ + bias) · value.
struct Attention {
  static constexpr int64_t kMostRows = 64;  // Of queries, and of keys.
  static constexpr int64_t kMostWidth = 64;

  int64_t queries = 0;
  int64_t keys = 0;
  int64_t width = 0;  // Of a query, a key and a value alike.
  float scale = 1;
  Rows query;
  Rows key;
  Rows value;
  Rows shares;  // [queries, keys]: the softmax, which the forward pass leaves for the backward one.
};

// `bias` may be empty. A query for which it is -∞ throughout gives 0, as in PyTorch.
void AttentionForward(const Attention& head, Rows bias, Rows result);

// Fills the gradients of the query, the key and the value, from that of the result.
void AttentionBackward(const Attention& head, Rows incoming, Rows query, Rows key, Rows value);

}  // namespace greenroom::kernels
