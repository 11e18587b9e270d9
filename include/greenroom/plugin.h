// A simulator in a shared library, for `env: plugin:PATH`. This header is C99 and C++, and there
// is nothing to link with. docs/plugins.md is the guide.
//
// Greenroom makes any number of environments in a process, and calls each from one thread at a
// time. A function that returns text returns NULL for success, and otherwise what went wrong. Any
// memory that a plugin hands over stays its own, and must last until that environment's next call.
#ifndef GREENROOM_PLUGIN_H_
#define GREENROOM_PLUGIN_H_

// NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): it is C.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// It rises with any change to this file. Greenroom loads plugins of every earlier version.
#define GREENROOM_PLUGIN_VERSION 2
#define GREENROOM_MAX_RANK 4

enum GreenroomKind {
  GREENROOM_FLOATS,   // float
  GREENROOM_BYTES,    // uint8_t, such as an image. Only for observations.
  GREENROOM_CHOICES,  // int64_t, from 0. One has rank 0, and several have rank 1.
};

// One row-major array of an observation or an action.
typedef struct GreenroomLeaf {
  // May be NULL for one leaf. An observation's bytes named "action_mask" are the action mask: a
  // flag for each choice of each GREENROOM_CHOICES of the action.
  const char* name;
  int32_t kind;  // A GreenroomKind.
  int32_t rank;
  int64_t shape[GREENROOM_MAX_RANK];
  const float* low;  // For floats: a bound for each element, or NULL for none.
  const float* high;
  const int64_t* counts;  // For choices: how many each element has.
} GreenroomLeaf;

typedef struct GreenroomSpaces {
  const GreenroomLeaf* observations;
  size_t observation_count;
  const GreenroomLeaf* actions;
  size_t action_count;
  int64_t max_episode_steps;  // 0 for no limit. The config's takes its place.
} GreenroomSpaces;

// One entry of `env_args` or `reset_options`. A value that is not text comes as JSON.
typedef struct GreenroomArgument {
  const char* key;
  const char* value;
} GreenroomArgument;

typedef struct GreenroomOutcome {
  double reward;
  bool terminated;  // The task has ended, so nothing follows.
  bool truncated;   // The episode was cut short.
} GreenroomOutcome;

typedef struct GreenroomPicture {
  const uint8_t* pixels;  // [height, width, 3], in RGB.
  int32_t height;
  int32_t width;
  double per_second;  // Steps in a second of the simulator's time.
} GreenroomPicture;

// `observation` and `action` have a pointer for each leaf, in the order of the spaces. Fill every
// leaf of the observation each time. Structs that a plugin fills come as zeros.
typedef struct GreenroomPlugin {
  uint32_t version;  // GREENROOM_PLUGIN_VERSION

  // Sets `*env`, which later calls get, and `*spaces`, which must be the same for all.
  const char* (*create)(const GreenroomArgument* arguments, size_t count, void** env,
                        GreenroomSpaces* spaces);
  void (*destroy)(void* env);
  // Starts an episode, all of whose chance should follow from `seed`.
  const char* (*reset)(void* env, uint64_t seed, void* const* observation);
  // Never resets: an episode's last step gives its final observation.
  const char* (*step)(void* env, const void* const* action, void* const* observation,
                      GreenroomOutcome* outcome);

  // The rest may be NULL.

  // For tree search: all that decides the future, in a form that another `env` can take.
  const char* (*get_state)(void* env, const void** state, size_t* size);
  const char* (*set_state)(void* env, const void* state, size_t size);
  // For `eval --video`.
  const char* (*render)(void* env, GreenroomPicture* picture);
  // For `log_info` and `log_info_sum`, after a step. NaN for a name that it does not know.
  double (*info)(void* env, const char* name);
  // For `reset_options`: all of those for the resets to come, whenever they change. They last only
  // for this call, which may come in the middle of an episode.
  const char* (*set_reset_options)(void* env, const GreenroomArgument* options, size_t count);
} GreenroomPlugin;

// The one function that a plugin defines.
__attribute__((visibility("default"))) const GreenroomPlugin* greenroom_plugin(void);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming)

#endif  // GREENROOM_PLUGIN_H_
