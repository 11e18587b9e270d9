// Tensors inside containers, tuples, and structs whose Tie() returns a tuple of their members.
#pragma once

#include <ranges>
#include <tuple>
#include <type_traits>

#include "learner/nn/tensors.h"

namespace greenroom {

// Calls `visit` on each defined tensor in `value`, always in the same order.
template <typename T, typename Visit>
void ForEachTensor(T& value, const Visit& visit) {
  if constexpr (std::is_same_v<T, Tensor>) {
    if (value.defined()) visit(value);
  } else if constexpr (requires { value.Tie(); }) {
    auto members = value.Tie();
    ForEachTensor(members, visit);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([&](auto&... parts) { (ForEachTensor(parts, visit), ...); }, value);
  } else if constexpr (std::ranges::range<T>) {
    for (auto& part : value) ForEachTensor(part, visit);
  } else {
    static_assert(std::is_scalar_v<T>, "a struct of tensors needs Tie()");
  }
}

template <typename T, typename Change>
T MapTensors(T value, const Change& change) {
  ForEachTensor(value, [&](Tensor& tensor) { tensor = change(tensor); });
  return value;
}

// Each tensor's rows from `start` on, for `count` rows.
template <typename T>
T Narrow(T value, int64_t start, int64_t count) {
  return MapTensors(std::move(value), [&](const Tensor& x) { return NarrowRows(x, start, count); });
}

template <typename T>
Tensors TensorsIn(T value) {
  Tensors tensors;
  ForEachTensor(value, [&](const Tensor& tensor) { tensors.push_back(tensor); });
  return tensors;
}

// `like`, with `tensors` in the places of its own.
template <typename T>
T WithTensors(T like, const Tensors& tensors) {
  size_t next = 0;
  return MapTensors(std::move(like), [&](const Tensor& /*old*/) { return tensors.at(next++); });
}

}  // namespace greenroom
