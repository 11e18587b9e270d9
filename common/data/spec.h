// What an environment shows and accepts.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/data/column.h"
#include "common/data/json.h"

namespace greenroom {

// One leaf of an observation or an action.
struct Space {
  enum class Kind : uint8_t { kBox, kDiscrete, kMultiDiscrete };

  // A leaf of the action as the environment itself has it, in a dtype or a shape that no column
  // has.
  struct Native {
    bool whole() const { return !dtype.starts_with("float"); }
    double Low(size_t element) const { return low[low.size() == 1 ? 0 : element]; }
    double High(size_t element) const { return high[high.size() == 1 ? 0 : element]; }
    bool operator==(const Native&) const = default;

    std::string dtype;  // As numpy spells it: bool, or an int, a uint or a float with its bits.
    Shape shape;
    // A box's own bounds, which float32's may lie just outside.
    std::vector<double> low;
    std::vector<double> high;
  };

  static Space Box(std::string name, std::vector<float> low, std::vector<float> high);
  static Space Discrete(std::string name, int64_t count, int64_t start = 0);
  static Space MultiDiscrete(std::string name, std::vector<int64_t> counts);
  static Space Bytes(std::string name, Shape shape, uint8_t highest = UINT8_MAX);

  bool discrete() const { return kind == Kind::kDiscrete; }
  bool multi_discrete() const { return kind == Kind::kMultiDiscrete; }
  float Low(size_t element) const { return low[low.size() == 1 ? 0 : element]; }
  float High(size_t element) const { return high[high.size() == 1 ? 0 : element]; }
  std::string ToString() const;
  bool operator==(const Space&) const = default;

  std::string name;  // Of its column.
  Kind kind = Kind::kBox;
  ColumnType type;  // For one environment. A box is float32 or uint8, and any other int64.
  // A box's bounds, which may be infinite: one for each element, or one for all.
  std::vector<float> low;
  std::vector<float> high;
  // A discrete space holds start, start + 1, ..., start + count - 1.
  int64_t count = 0;
  int64_t start = 0;
  // The same for each element of a multi-discrete space, which is a vector.
  std::vector<int64_t> counts;
  std::vector<int64_t> starts;
  std::optional<Native> native;
  // What Gymnasium's space of an observation says beyond this, for a user's module. Null if
  // nothing.
  Json origin;
};

// The names of the one leaf of a plain observation and a plain action. A leaf of a Dict or a
// Tuple adds its path, as in "obs/arm/0".
inline constexpr const char* kObservation = "obs";
inline constexpr const char* kAction = "action";

// A leaf of the observation that networks do not take as input: uint8, with a 1 for each choice of
// each discrete leaf of the action that is allowed now.
inline constexpr const char* kMask = "obs/action_mask";

// In a goal environment, the leaf that holds the goal, or the start of each such leaf's name.
inline constexpr const char* kDesiredGoal = "obs/desired_goal";

// Whether `leaf` is `part` of a space, or lies inside it.
inline bool IsWithin(std::string_view leaf, std::string_view part) {
  return leaf.starts_with(part) && (leaf.size() == part.size() || leaf[part.size()] == '/');
}

// A float32 vector that comes with each observation, and that only a value function sees.
inline constexpr const char* kCriticState = "critic_state";

struct GameSpec;

struct EnvSpec {
  std::vector<Space> observations;
  std::vector<Space> actions;
  int64_t critic_state = 0;  // The length of kCriticState, if there is one.
  // Set for an environment of several agents. game.h says what its leaves are then.
  std::shared_ptr<const GameSpec> game = nullptr;
  bool goals = false;  // Whether its steps can be judged by other goals.

  bool masked() const;

  std::string ToString() const;
};

std::string ToString(const std::vector<Space>& spaces);
Schema SchemaOf(const std::vector<Space>& spaces);

// Succeeds if a policy made for `expected` can drive `actual`. Observation bounds do not
// matter, nor do native forms, nor a mask that the policy has no use for.
absl::Status CheckCompatible(const EnvSpec& expected, const EnvSpec& actual);

Json ToJson(const EnvSpec& spec);
absl::StatusOr<EnvSpec> ParseEnvSpec(std::string_view json_text);
absl::StatusOr<int64_t> CriticStateAt(const Json& json);  // 0 if it has no such key.

}  // namespace greenroom
