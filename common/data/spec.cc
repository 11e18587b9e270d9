#include "common/data/spec.h"

#include <array>
#include <cmath>
#include <limits>
#include <tuple>

#include "absl/strings/str_join.h"

#include "common/core/limits.h"
#include "common/core/text.h"
#include "common/data/game.h"
#include "common/data/json_numbers.h"

namespace greenroom {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr int64_t kMaxElements = int64_t{1} << 26;

// JSON has no infinity, so an open bound is null.
template <typename T>
Json BoundsToJson(const std::vector<T>& bounds) {
  Json json = Json::array();
  for (const T bound : bounds) json.push_back(std::isfinite(bound) ? Json(bound) : Json());
  return json;
}

absl::StatusOr<std::vector<float>> BoundsAt(const Json& json, std::string_view key, float open) {
  std::vector<float> bounds;
  for (const Json& bound : json.at(key)) {
    GR_ASSIGN_OR_RETURN(bounds.emplace_back(), bound.is_null() ? open : ToFloat(bound, key));
  }
  return bounds;
}

Json ToJson(const std::vector<Space>& spaces) {
  Json json = Json::array();
  for (const Space& space : spaces) {
    if (space.discrete()) {
      json.push_back({{"name", space.name},
                      {"kind", "discrete"},
                      {"count", space.count},
                      {"start", space.start}});
    } else if (space.multi_discrete()) {
      json.push_back({{"name", space.name},
                      {"kind", "multi_discrete"},
                      {"counts", space.counts},
                      {"starts", space.starts}});
    } else {
      json.push_back({{"name", space.name},
                      {"kind", "box"},
                      {"dtype", NameOf(space.type.dtype)},
                      {"shape", space.type.shape},
                      {"low", BoundsToJson(space.low)},
                      {"high", BoundsToJson(space.high)}});
    }
    if (!space.origin.is_null()) json.back()["origin"] = space.origin;
    if (!space.native) continue;
    Json& native = json.back()["native"];
    native = {{"dtype", space.native->dtype}, {"shape", space.native->shape}};
    if (space.kind != Space::Kind::kBox) continue;
    native["low"] = BoundsToJson(space.native->low);
    native["high"] = BoundsToJson(space.native->high);
  }
  return json;
}

absl::Status CheckRange(std::string_view name, int64_t count, int64_t start) {
  if (count >= 1 && count <= kMaxElements && start <= std::numeric_limits<int64_t>::max() - count) {
    return absl::OkStatus();
  }
  return Damaged("'", name, "' has ", count, " values from ", start);
}

absl::StatusOr<Space> MultiDiscreteFromJson(const std::string& name, const Json& json) {
  GR_ASSIGN_OR_RETURN(std::vector<int64_t> counts, IntegersAt(json, "counts"));
  Space space = Space::MultiDiscrete(name, std::move(counts));
  GR_ASSIGN_OR_RETURN(space.starts, IntegersAt(json, "starts"));
  if (space.counts.empty() || space.counts.size() != space.starts.size()) {
    return Damaged("'", name, "' needs one or more counts, and as many starts");
  }
  int64_t total = 0;
  for (size_t i = 0; i < space.counts.size(); ++i) {
    GR_RETURN_IF_ERROR(CheckRange(name, space.counts[i], space.starts[i]));
    total += space.counts[i];
  }
  GR_RETURN_IF_ERROR(CheckRange(name, total, 0));
  return space;
}

absl::StatusOr<Space> SpaceFromJson(const Json& json) {
  const auto name = json.at("name").get<std::string>();
  const auto kind = json.at("kind").get<std::string>();
  if (name.size() > kMaxNameBytes) {
    return Damaged("the name '", Excerpt(name), "' is longer than ", kMaxNameBytes, " bytes");
  }
  if (kind == "discrete") {
    Space space = Space::Discrete(name, 0);
    GR_ASSIGN_OR_RETURN(space.count, IntegerAt(json, "count"));
    GR_ASSIGN_OR_RETURN(space.start, IntegerAt(json, "start"));
    GR_RETURN_IF_ERROR(CheckRange(name, space.count, space.start));
    return space;
  }
  if (kind == "multi_discrete") return MultiDiscreteFromJson(name, json);
  if (kind != "box") return Damaged("'", name, "' is of the unknown kind '", Excerpt(kind), "'");
  Space space = {.name = name};
  GR_ASSIGN_OR_RETURN(space.low, BoundsAt(json, "low", -kInfinity));
  GR_ASSIGN_OR_RETURN(space.high, BoundsAt(json, "high", kInfinity));
  GR_ASSIGN_OR_RETURN(space.type.dtype, ParseDType(json.at("dtype").get<std::string>()));
  GR_ASSIGN_OR_RETURN(space.type.shape, IntegersAt(json, "shape"));
  GR_RETURN_IF_ERROR(CheckShape(space.type.shape));
  const int64_t elements = ElementCount(space.type.shape);
  if (elements < 1 || elements > kMaxElements ||
      (space.type.dtype != DType::kFloat32 && space.type.dtype != DType::kUint8)) {
    return Damaged("'", name, "' cannot be ", space.type.ToString());
  }
  for (const int64_t size : {std::ssize(space.low), std::ssize(space.high)}) {
    if (size != 1 && size != elements) return Damaged("the bounds of '", name, "' miss its shape");
  }
  for (size_t i = 0; i < std::max(space.low.size(), space.high.size()); ++i) {
    if (space.Low(i) > space.High(i)) return Damaged("'", name, "' has low > high at index ", i);
  }
  return space;
}

absl::StatusOr<Space::Native> NativeFromJson(const Space& space, const Json& json) {
  constexpr std::array<std::string_view, 12> kDtypes = {"bool",   "int8",    "int16",   "int32",
                                                        "int64",  "uint8",   "uint16",  "uint32",
                                                        "uint64", "float16", "float32", "float64"};
  Space::Native native = {.dtype = json.at("dtype").get<std::string>()};
  GR_ASSIGN_OR_RETURN(native.shape, IntegersAt(json, "shape"));
  GR_RETURN_IF_ERROR(CheckShape(native.shape));
  const int64_t elements = ElementCount(space.type.shape);
  if (std::ranges::count(kDtypes, native.dtype) == 0 || ElementCount(native.shape) != elements) {
    return Damaged("'", space.name, "' cannot be ", Excerpt(native.dtype), " of that shape");
  }
  if (space.kind != Space::Kind::kBox) return native;
  for (const auto& [key, bounds, open] :
       {std::tuple("low", &native.low, -kInfinity), std::tuple("high", &native.high, kInfinity)}) {
    for (const Json& bound : json.at(key))
      bounds->push_back(bound.is_null() ? open : bound.get<double>());
    if (bounds->size() != 1 && std::ssize(*bounds) != elements)
      return Damaged("the native bounds of '", space.name, "' miss its shape");
  }
  return native;
}

absl::StatusOr<std::vector<Space>> SpacesFromJson(const Json& json) {
  if (json.size() > kMaxSpaceLeaves)
    return Damaged("a space has over ", kMaxSpaceLeaves, " leaves");
  std::vector<Space> spaces;
  for (const Json& entry : json) {
    GR_ASSIGN_OR_RETURN(Space space, SpaceFromJson(entry));
    space.origin = entry.value("origin", Json());
    if (entry.contains("native")) {
      GR_ASSIGN_OR_RETURN(space.native, NativeFromJson(space, entry.at("native")));
    }
    if (std::ranges::find(spaces, space.name, &Space::name) != spaces.end()) {
      return Damaged("two leaves of a space are called '", space.name, "'");
    }
    spaces.push_back(std::move(space));
  }
  if (spaces.empty()) return Damaged("a list of spaces is empty");
  return spaces;
}

bool SameValues(const Space& a, const Space& b) {
  return a.name == b.name && a.kind == b.kind && a.type == b.type && a.count == b.count &&
         a.start == b.start && a.counts == b.counts && a.starts == b.starts;
}

bool SameValuesAndBounds(const Space& a, const Space& b) {
  if (!SameValues(a, b)) return false;
  for (int64_t i = 0; a.kind == Space::Kind::kBox && i < ElementCount(a.type.shape); ++i) {
    if (a.Low(i) != b.Low(i) || a.High(i) != b.High(i)) return false;
  }
  return true;
}

std::string List(std::span<const int64_t> numbers) {
  constexpr size_t kMostShown = 16;
  return absl::StrCat("[", absl::StrJoin(numbers.first(std::min(numbers.size(), kMostShown)), ", "),
                      numbers.size() > kMostShown ? ", ...]" : "]");
}

}  // namespace

Space Space::Box(std::string name, std::vector<float> low, std::vector<float> high) {
  return {.name = std::move(name),
          .type = {DType::kFloat32, {std::ssize(low)}},
          .low = std::move(low),
          .high = std::move(high)};
}

Space Space::Discrete(std::string name, int64_t count, int64_t start) {
  return {.name = std::move(name),
          .kind = Kind::kDiscrete,
          .type = {DType::kInt64, {}},
          .count = count,
          .start = start};
}

Space Space::MultiDiscrete(std::string name, std::vector<int64_t> counts) {
  const int64_t size = std::ssize(counts);
  return {.name = std::move(name),
          .kind = Kind::kMultiDiscrete,
          .type = {DType::kInt64, {size}},
          .counts = std::move(counts),
          .starts = std::vector<int64_t>(size)};
}

Space Space::Bytes(std::string name, Shape shape, uint8_t highest) {
  return {.name = std::move(name),
          .type = {DType::kUint8, std::move(shape)},
          .low = {0},
          .high = {static_cast<float>(highest)}};
}

std::string Space::ToString() const {
  if (multi_discrete()) {
    const bool from_zero = std::ranges::count(starts, 0) == std::ssize(starts);
    if (from_zero && std::ranges::count(counts, 2) == std::ssize(counts)) {
      return absl::StrCat("MultiBinary(", counts.size(), ")");
    }
    return absl::StrCat("MultiDiscrete(", List(counts), from_zero ? "" : ", start=" + List(starts),
                        ")");
  }
  if (discrete()) {
    return absl::StrCat("Discrete(", count, start == 0 ? "" : absl::StrCat(", start=", start), ")");
  }
  return absl::StrCat("Box(", std::ranges::min(low), ", ", std::ranges::max(high), ", ",
                      type.ToString(), ")");
}

bool EnvSpec::masked() const { return std::ranges::count(observations, kMask, &Space::name) > 0; }

std::string EnvSpec::ToString() const {
  if (game) return game->ToString();
  return absl::StrCat("observations ", greenroom::ToString(observations), ", actions ",
                      greenroom::ToString(actions));
}

std::string ToString(const std::vector<Space>& spaces) {
  if (spaces.size() == 1 && spaces.front().name.find('/') == std::string::npos) {
    return spaces.front().ToString();
  }
  const auto describe = [](std::string* out, const Space& space) {
    absl::StrAppend(out, space.name.substr(space.name.find('/') + 1), ": ", space.ToString());
  };
  return absl::StrCat("{", absl::StrJoin(spaces, ", ", describe), "}");
}

Schema SchemaOf(const std::vector<Space>& spaces) {
  Schema schema;
  for (const Space& space : spaces) schema.emplace(space.name, space.type);
  return schema;
}

absl::Status CheckCompatible(const EnvSpec& expected, const EnvSpec& actual) {
  if (expected.game && actual.game) return CheckCompatible(*expected.game, *actual.game);
  if (expected.critic_state > 0 && actual.critic_state > 0 &&
      expected.critic_state != actual.critic_state) {
    return Invalid("network.critic_only has ", actual.critic_state,
                   " numbers, but the critic is for ", expected.critic_state);
  }
  std::vector<Space> observed = actual.observations;
  if (!expected.masked())
    std::erase_if(observed, [](const Space& leaf) { return leaf.name == kMask; });
  if (std::ranges::equal(expected.observations, observed, SameValues) &&
      std::ranges::equal(expected.actions, actual.actions, SameValuesAndBounds)) {
    return absl::OkStatus();
  }
  return Invalid("the environment has ", actual.ToString(), ", but the policy is for ",
                 expected.ToString());
}

Json ToJson(const EnvSpec& spec) {
  if (spec.game) return {{"game", ToJson(*spec.game)}};
  Json json = {{"observations", ToJson(spec.observations)}, {"actions", ToJson(spec.actions)}};
  if (spec.critic_state > 0) json[kCriticState] = spec.critic_state;
  if (spec.goals) json["goals"] = true;
  return json;
}

absl::StatusOr<int64_t> CriticStateAt(const Json& json) {
  if (!json.contains(kCriticState)) return 0;
  GR_ASSIGN_OR_RETURN(const int64_t size, IntegerAt(json, kCriticState));
  if (size >= 0 && size <= kMaxCriticState) return size;
  return Damaged("a central critic would see ", size, " numbers, and the limit is ",
                 kMaxCriticState);
}

absl::StatusOr<EnvSpec> ParseEnvSpec(std::string_view json_text) {
  return ReadJson(json_text, [](const Json& json) -> absl::StatusOr<EnvSpec> {
    if (json.contains("game")) {
      GR_ASSIGN_OR_RETURN(GameSpec game, ReadGameSpec(json.at("game")));
      return SpecOf(std::move(game));
    }
    EnvSpec spec = {.goals = json.value("goals", false)};
    GR_ASSIGN_OR_RETURN(spec.critic_state, CriticStateAt(json));
    GR_ASSIGN_OR_RETURN(spec.observations, SpacesFromJson(json.at("observations")));
    GR_ASSIGN_OR_RETURN(spec.actions, SpacesFromJson(json.at("actions")));
    for (const Space& action : spec.actions) {
      if (action.type.dtype == DType::kUint8) return Damaged("a box of actions must be float32");
    }
    return spec;
  });
}

}  // namespace greenroom
