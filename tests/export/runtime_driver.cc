// Lets the Python tests use libgreenroom_runtime.
//
//   runtime_driver POLICY_FILE ENVIRONMENTS [native]
//
// For each step it reads a byte for each environment, 1 at an episode's start, and each leaf of the
// observation. It writes each leaf of the action, and after each its first parameter. With
// `native`, it writes instead each leaf in every type that it comes in.
#include <iostream>

#include "greenroom/runtime.h"

namespace greenroom::runtime {
namespace {

template <typename T>
std::vector<T> Read(size_t count) {
  std::vector<T> values(count);
  std::cin.read(reinterpret_cast<char*>(values.data()),
                std::ssize(std::as_bytes(std::span(values))));
  return values;
}

template <typename T>
void Write(std::span<const T> values) {
  std::cout.write(reinterpret_cast<const char*>(values.data()), std::ssize(std::as_bytes(values)));
}

template <typename T>
void WriteIfAny(const Policy& policy, std::span<const T> (Policy::*get)(std::string_view) const,
                const Leaf& leaf) {
  try {
    Write((policy.*get)(leaf.name));
  } catch (const Error& error) {
    std::cerr << error.what() << "\n";
  }
}

void Serve(const std::string& file, int environments, bool native) {
  Policy policy(file, {.environments = environments});
  while (std::cin.peek() != EOF) {
    const auto starts = Read<uint8_t>(environments);
    for (int i = 0; i < environments; ++i) {
      if (starts[i] != 0) policy.Reset(i);
    }
    for (const Leaf& leaf : policy.observations()) {
      const size_t count = environments * leaf.size;
      if (leaf.type == Type::kFloat32) policy.Observe(leaf.name, Read<float>(count));
      if (leaf.type == Type::kInt64) policy.Observe(leaf.name, Read<int64_t>(count));
      if (leaf.type == Type::kUint8) policy.Observe(leaf.name, Read<uint8_t>(count));
    }
    policy.Act();
    for (const Leaf& leaf : policy.actions()) {
      if (native) {
        WriteIfAny(policy, &Policy::DiscreteAction, leaf);
        WriteIfAny(policy, &Policy::ContinuousAction, leaf);
        WriteIfAny(policy, &Policy::DoubleAction, leaf);
        continue;
      }
      if (leaf.type == Type::kInt64) Write(policy.DiscreteAction(leaf.name));
      if (leaf.type == Type::kFloat32) Write(policy.ContinuousAction(leaf.name));
      Write(policy.Parameter(leaf.name));
    }
  }
}

}  // namespace
}  // namespace greenroom::runtime

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) return 2;
  try {
    greenroom::runtime::Serve(argv[1], std::stoi(argv[2]), argc == 4);
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
