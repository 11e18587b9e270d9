// How much a reader takes in. docs/limits.md states these, with those of whole files and messages.
#pragma once

#include <cstddef>
#include <cstdint>

namespace greenroom {

// YAML, with each alias counted as what it stands for.
inline constexpr int kMaxYamlDepth = 32;
inline constexpr int kMaxYamlValues = 100'000;
inline constexpr size_t kMaxYamlMapKeys = 10'000;
// With its escapes, this stays within the 1024 characters that YAML gives a key.
inline constexpr size_t kMaxYamlKeyBytes = 500;

inline constexpr size_t kMaxJsonBytes = size_t{64} << 20;
inline constexpr size_t kMaxJsonDepth = 64;
inline constexpr size_t kMaxJsonValues = 4'000'000;

// Of a column in a message, a space, or a value of a graph.
inline constexpr size_t kMaxNameBytes = 256;

// In one message.
inline constexpr int kMaxColumns = 1024;
inline constexpr int kMaxEpisodes = 4'000'000;
inline constexpr int64_t kMaxMessageFields = 32'000'000;

// Rows times environments. A table keeps an entry for each.
inline constexpr int64_t kMaxChunkSteps = int64_t{1} << 24;
inline constexpr size_t kMaxTables = 256;

// Of the observation, and of the action.
inline constexpr size_t kMaxSpaceLeaves = 256;
inline constexpr size_t kMaxGraphNodes = 10'000;
inline constexpr size_t kMaxModuleCalls = 50'000;

// Of a game.
inline constexpr size_t kMaxAgents = 4096;
inline constexpr size_t kMaxPolicies = 64;
inline constexpr int64_t kMaxCriticState = 65'536;
inline constexpr size_t kMaxStages = 1000;
inline constexpr int64_t kMaxPool = 256;

}  // namespace greenroom
