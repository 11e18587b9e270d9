#include "envs/plugin/library.h"

#include <dlfcn.h>

#include <cmath>

#include "absl/strings/match.h"

#include "common/core/limits.h"

namespace greenroom {
namespace {

absl::StatusOr<Space> ReadLeaf(std::string name, const GreenroomLeaf& leaf) {
  constexpr int64_t kMaxElements = int64_t{1} << 26;
  if (leaf.rank < 0 || leaf.rank > GREENROOM_MAX_RANK) {
    return Invalid("its rank must be from 0 to ", GREENROOM_MAX_RANK);
  }
  const Shape shape(leaf.shape, leaf.shape + leaf.rank);
  GR_RETURN_IF_ERROR(CheckShape(shape));
  const int64_t size = ElementCount(shape);
  if (size < 1 || size > kMaxElements) return Invalid("it has ", size, " elements");
  if (leaf.kind == GREENROOM_BYTES) return Space::Bytes(std::move(name), shape);
  if (leaf.kind == GREENROOM_CHOICES) {
    if (leaf.rank > 1 || leaf.counts == nullptr) {
      return Invalid("choices need counts, and a rank of 0 or 1");
    }
    return leaf.rank == 0
               ? Space::Discrete(std::move(name), *leaf.counts)
               : Space::MultiDiscrete(std::move(name), {leaf.counts, leaf.counts + size});
  }
  if (leaf.kind != GREENROOM_FLOATS) return Invalid("its kind, ", leaf.kind, ", is unknown");
  const auto bounds = [&](const float* given, float open) {
    return given == nullptr ? std::vector{open} : std::vector(given, given + size);
  };
  Space space =
      Space::Box(std::move(name), bounds(leaf.low, -INFINITY), bounds(leaf.high, INFINITY));
  space.type.shape = shape;
  return space;
}

absl::StatusOr<std::vector<Space>> ReadLeaves(const std::string& root, const GreenroomLeaf* leaves,
                                              size_t count) {
  if (leaves == nullptr || count < 1 || count > kMaxSpaceLeaves) {
    return Invalid("'", root, "' needs from 1 to ", kMaxSpaceLeaves, " leaves");
  }
  std::vector<Space> spaces;
  for (const GreenroomLeaf& leaf : std::span(leaves, count)) {
    const std::string name = leaf.name == nullptr ? root : absl::StrCat(root, "/", leaf.name);
    GR_ASSIGN_OR_RETURN(spaces.emplace_back(), Within(name, ReadLeaf(name, leaf)));
  }
  return spaces;
}

absl::Status CheckMaskLeaf(const EnvSpec& spec) {
  const auto mask = std::ranges::find(spec.observations, kMask, &Space::name);
  if (mask == spec.observations.end()) return absl::OkStatus();
  int64_t choices = 0;
  for (const Space& leaf : spec.actions) {
    choices += leaf.count;
    for (const int64_t count : leaf.counts) choices += count;
  }
  if (spec.observations.size() == 1) return Invalid("a mask is all that it observes");
  if (mask->type == ColumnType{DType::kUint8, {choices}}) return absl::OkStatus();
  return Invalid("action_mask is ", mask->type.ToString(), ", and must be a byte for each of ",
                 choices, " choices");
}

}  // namespace

absl::StatusOr<const GreenroomPlugin*> LoadPlugin(std::string path) {
  if (path.empty()) return Invalid("write it as plugin:PATH");
  if (!absl::StrContains(path, '/')) path.insert(0, "./");  // Or the system's folders are searched.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return Invalid("cannot load ", dlerror());
  const auto entry =
      reinterpret_cast<decltype(&greenroom_plugin)>(dlsym(library, "greenroom_plugin"));
  if (entry == nullptr) {
    return Invalid("it does not define greenroom_plugin(), as <greenroom/plugin.h> declares it");
  }
  const GreenroomPlugin* plugin = entry();
  if (plugin == nullptr || plugin->version == 0) {
    return Invalid("greenroom_plugin() must return a struct with GREENROOM_PLUGIN_VERSION");
  }
  if (plugin->version > GREENROOM_PLUGIN_VERSION) {
    return Invalid("it has version ", plugin->version,
                   " of plugin.h, and needs a newer Greenroom; this one loads up to ",
                   GREENROOM_PLUGIN_VERSION);
  }
  if (plugin->create == nullptr || plugin->destroy == nullptr || plugin->reset == nullptr ||
      plugin->step == nullptr) {
    return Invalid("it must have create, destroy, reset and step");
  }
  return plugin;
}

absl::StatusOr<EnvSpec> ReadSpaces(const GreenroomSpaces& spaces) {
  EnvSpec spec;
  GR_ASSIGN_OR_RETURN(spec.observations,
                      ReadLeaves(kObservation, spaces.observations, spaces.observation_count));
  GR_ASSIGN_OR_RETURN(spec.actions, ReadLeaves(kAction, spaces.actions, spaces.action_count));
  // As a learner will read it.
  GR_ASSIGN_OR_RETURN(spec, ParseEnvSpec(DumpJson(ToJson(spec))));
  GR_RETURN_IF_ERROR(CheckMaskLeaf(spec));
  return spec;
}

}  // namespace greenroom
