// Runs an exported policy in your own program. docs/exporting.md is its guide.
//
//   greenroom::runtime::Policy policy("policy.safetensors");
//   policy.Observe("obs", observation);
//   policy.Act();
//   const int64_t action = policy.DiscreteAction()[0];
//
// Link greenroom::runtime, or -lgreenroom_runtime. This header needs only C++20's library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace greenroom::runtime {

// What every function here throws on a bad file or argument. A policy is then as it was before.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Type : uint8_t { kFloat32, kInt64, kUint8 };

// One array of an observation or an action. A plain one is called "obs" or "action", and a part of
// a Dict or a Tuple adds its path, as in "obs/arm/0". An action mask is "obs/action_mask".
struct Leaf {
  std::string name;
  Type type = Type::kFloat32;
  std::vector<int64_t> shape;  // For one environment.
  size_t size = 0;             // The product of that shape.
};

struct Options {
  int64_t environments = 1;  // How many it acts for at once.
  // Whether to draw actions, and not take the likeliest. By default only a policy that was trained
  // against a pool does.
  std::optional<bool> sample = std::nullopt;
  uint64_t seed = 0;  // Of those draws.
};

// Maps raw observations to the environment's actions. It normalises, and keeps each environment's
// frame stack, memory and previous action. Arrays are row-major, one environment after another.
//
// It works on the calling thread. One policy is not thread-safe, and any two are independent.
class Policy {
 public:
  // Loads a .safetensors file from `greenroom export`, or a run's own policy file.
  explicit Policy(const std::string& path, const Options& options = {});
  static Policy FromBytes(std::string_view bytes, const Options& options = {});

  Policy(Policy&& other) noexcept;
  Policy& operator=(Policy&& other) noexcept;
  ~Policy();

  const std::vector<Leaf>& observations() const;
  const std::vector<Leaf>& actions() const;

  // Copies one leaf of the next observation. Refuses a NaN, an infinity, and a discrete value that
  // is outside its space.
  void Observe(std::string_view leaf, std::span<const float> values);
  void Observe(std::string_view leaf, std::span<const int64_t> values);
  void Observe(std::string_view leaf, std::span<const uint8_t> values);

  // Chooses actions. Every leaf must have been observed since the last call.
  void Act();

  // What Act chose, valid until it is next called. It lies in the environment's own space. A Box
  // comes as floats or as doubles, and a Box of integers also from DiscreteAction.
  std::span<const int64_t> DiscreteAction(std::string_view leaf = "action") const;
  std::span<const float> ContinuousAction(std::string_view leaf = "action") const;
  std::span<const double> DoubleAction(std::string_view leaf = "action") const;

  // What it chose from. For a discrete leaf, `index` 0 has a logit or an action value for each
  // choice. For a Gaussian, 0 has the mean and 1 the log of the standard deviation.
  std::span<const float> Parameter(std::string_view leaf = "action", size_t index = 0) const;

  // The next observation is an episode's first, in all environments or in one.
  void Reset();
  void Reset(int64_t environment);

 private:
  class State;

  explicit Policy(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace greenroom::runtime
