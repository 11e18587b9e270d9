// A plugin: push a sliding puck to the middle of its table, and stop it there.
#include <greenroom/plugin.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { kSide = 96 };  // Of its picture.

typedef struct {
  float place[2];
  float speed[2];
} State;

typedef struct {
  State state;
  float friction;
  uint8_t pixels[kSide][kSide][3];
} Puck;

static const float kLow[] = {-1, -1};
static const float kHigh[] = {1, 1};
static const GreenroomLeaf kObservation = {.kind = GREENROOM_FLOATS, .rank = 1, .shape = {4}};
static const GreenroomLeaf kAction = {
    .kind = GREENROOM_FLOATS, .rank = 1, .shape = {2}, .low = kLow, .high = kHigh};

static float Length(const float vector[2]) { return hypotf(vector[0], vector[1]); }

static bool IsParked(const State* state) {
  return Length(state->place) < 0.1F && Length(state->speed) < 0.2F;
}

static const char* Create(const GreenroomArgument* arguments, size_t count, void** env,
                          GreenroomSpaces* spaces) {
  float friction = 0.1F;
  for (size_t i = 0; i < count; ++i) {
    if (strcmp(arguments[i].key, "friction") != 0) return "its only argument is friction";
    char* end = NULL;
    friction = strtof(arguments[i].value, &end);
    if (*end != '\0' || !(friction >= 0 && friction <= 1)) return "friction must be from 0 to 1";
  }
  Puck* puck = calloc(1, sizeof *puck);
  if (puck == NULL) return "out of memory";
  puck->friction = friction;
  *env = puck;
  *spaces = (GreenroomSpaces){.observations = &kObservation,
                              .observation_count = 1,
                              .actions = &kAction,
                              .action_count = 1,
                              .max_episode_steps = 60};
  return NULL;
}

static const char* Reset(void* env, uint64_t seed, void* const* observation) {
  State* state = &((Puck*)env)->state;
  const float angle = (float)(seed % 6283) / 1000;
  *state = (State){.place = {0.8F * cosf(angle), 0.8F * sinf(angle)}};
  memcpy(observation[0], state, sizeof *state);
  return NULL;
}

static const char* Step(void* env, const void* const* action, void* const* observation,
                        GreenroomOutcome* outcome) {
  Puck* puck = env;
  State* state = &puck->state;
  const float* push = action[0];
  for (int i = 0; i < 2; ++i) {
    state->speed[i] = (1 - puck->friction) * state->speed[i] + 0.2F * push[i];
    state->place[i] = fminf(fmaxf(state->place[i] + 0.1F * state->speed[i], -1), 1);
  }
  memcpy(observation[0], state, sizeof *state);
  outcome->reward = -Length(state->place);
  outcome->terminated = IsParked(state);
  return NULL;
}

static const char* GetState(void* env, const void** state, size_t* size) {
  *state = &((Puck*)env)->state;
  *size = sizeof(State);
  return NULL;
}

static const char* SetState(void* env, const void* state, size_t size) {
  if (size != sizeof(State)) return "that is not a puck's state";
  memcpy(&((Puck*)env)->state, state, size);
  return NULL;
}

static const char* Render(void* env, GreenroomPicture* picture) {
  Puck* puck = env;
  for (int row = 0; row < kSide; ++row) {
    for (int column = 0; column < kSide; ++column) {
      const float here[] = {2.0F * (float)column / kSide - 1, 1 - 2.0F * (float)row / kSide};
      const float to_puck[] = {here[0] - puck->state.place[0], here[1] - puck->state.place[1]};
      memset(puck->pixels[row][column],
             Length(to_puck) < 0.07F ? 0
             : Length(here) < 0.1F   ? 190
                                     : 255,
             3);
    }
  }
  *picture = (GreenroomPicture){&puck->pixels[0][0][0], kSide, kSide, .per_second = 10};
  return NULL;
}

static double Info(void* env, const char* name) {
  return strcmp(name, "parked") == 0 ? (double)IsParked(&((Puck*)env)->state) : NAN;
}

const GreenroomPlugin* greenroom_plugin(void) {
  static const GreenroomPlugin kPlugin = {.version = GREENROOM_PLUGIN_VERSION,
                                          .create = Create,
                                          .destroy = free,
                                          .reset = Reset,
                                          .step = Step,
                                          .get_state = GetState,
                                          .set_state = SetState,
                                          .render = Render,
                                          .info = Info};
  return &kPlugin;
}
