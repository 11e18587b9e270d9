#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "common/data/spec.h"

namespace greenroom {

// All that is needed to go on from one moment of an episode.
struct Position {
  std::string state;                     // As Environment::SaveStates gives it.
  std::vector<std::string> observation;  // The bytes of each leaf, in the spec's order.
};

// One environment's part of a batch's `observations`.
inline std::vector<std::string> ObservationAt(const EnvSpec& spec, const Columns& observations,
                                              int64_t index) {
  std::vector<std::string> leaves;
  leaves.reserve(spec.observations.size());
  for (const Space& space : spec.observations) {
    const size_t size = space.type.bytes();
    leaves.emplace_back(observations.at(space.name).bytes().substr(index * size, size));
  }
  return leaves;
}

// Writes the observation of `position` to the columns whose names are `prefix` and a leaf's.
// `index` counts along all their leading dimensions.
inline void PutObservation(const EnvSpec& spec, const Position& position, std::string_view prefix,
                           int64_t index, Columns& columns) {
  for (size_t i = 0; i < spec.observations.size(); ++i) {
    const std::string& leaf = position.observation[i];
    Column& column = columns.at(absl::StrCat(prefix, spec.observations[i].name));
    std::memcpy(column.data() + index * leaf.size(), leaf.data(), leaf.size());
  }
}

}  // namespace greenroom
