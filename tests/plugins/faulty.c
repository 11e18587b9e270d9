// A masked plugin with several leaves, which prints. `env_args.fault` chooses what it gets wrong.
#include <greenroom/plugin.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef VERSION
#define VERSION GREENROOM_PLUGIN_VERSION
#endif

typedef struct {
  char fault[16];
  int64_t door;  // The one that is open.
  int steps;
  double pay;  // For each step of this episode, and of the next.
  double next_pay;
  GreenroomLeaf observations[3];
} Hall;

static const int64_t kDoors = 3;
static const int64_t kSwitches[] = {2, 2};
static const float kLow = 0;
static const float kHigh = 4;
static const GreenroomLeaf kActions[] = {
    {.name = "door", .kind = GREENROOM_CHOICES, .counts = &kDoors},
    {.name = "switches", .kind = GREENROOM_CHOICES, .rank = 1, .shape = {2}, .counts = kSwitches}};

static bool Has(const Hall* hall, const char* fault) { return strcmp(hall->fault, fault) == 0; }

static const char* Create(const GreenroomArgument* arguments, size_t count, void** env,
                          GreenroomSpaces* spaces) {
  puts("a new hall");
  Hall* hall = *env = calloc(1, sizeof(Hall));
  if (count > 0) snprintf(hall->fault, sizeof hall->fault, "%s", arguments[0].value);
  if (Has(hall, "helper") && system("sleep 600 >&- 2>&- & echo $! >> helpers")) return "no helper";
  GreenroomLeaf* leaves = hall->observations;
  leaves[0] = (GreenroomLeaf){"action_mask", GREENROOM_BYTES, 1, {Has(hall, "mask") ? 3 : 7}};
  leaves[1] =
      (GreenroomLeaf){"time", GREENROOM_FLOATS, Has(hall, "rank") ? 5 : 0, {0}, &kLow, &kHigh};
  leaves[2] = (GreenroomLeaf){"lamp", GREENROOM_CHOICES, .counts = kSwitches};
  *spaces = (GreenroomSpaces){leaves, 3, kActions, 2, .max_episode_steps = 4};
  return NULL;
}

static void Observe(Hall* hall, void* const* observation) {
  uint8_t* mask = observation[0];
  for (int i = 0; i < 7; ++i) mask[i] = i >= kDoors || (i == hall->door && !Has(hall, "locked"));
  const bool late = hall->steps == 2;
  *(float*)observation[1] = late && Has(hall, "nan")      ? NAN
                            : late && Has(hall, "bounds") ? 9
                                                          : hall->steps;
  *(int64_t*)observation[2] = late && Has(hall, "choice") ? 2 : hall->steps % 2;
}

static const char* Reset(void* env, uint64_t seed, void* const* observation) {
  Hall* hall = env;
  hall->door = seed % kDoors;
  hall->steps = 0;
  hall->pay = hall->next_pay;
  Observe(hall, observation);
  return NULL;
}

static const char* Step(void* env, const void* const* action, void* const* observation,
                        GreenroomOutcome* outcome) {
  Hall* hall = env;
  if (*(const int64_t*)action[0] != hall->door) return "that door is locked";
  outcome->reward = ((const int64_t*)action[1])[1] == hall->steps++ % 2;
  Observe(hall, observation);
  return NULL;
}

#ifdef OPTIONS
static double Info(void* env, const char* name) { return ((Hall*)env)->pay; }

static const char* SetResetOptions(void* env, const GreenroomArgument* options, size_t count) {
  if (count > 0 && strcmp(options[0].key, "pay") != 0) return "it takes only pay";
  ((Hall*)env)->next_pay = count > 0 ? atof(options[0].value) : 0;
  return NULL;
}
#endif

const GreenroomPlugin* greenroom_plugin(void) {
  static const GreenroomPlugin kPlugin = {VERSION, Create, free, Reset, Step,
#ifdef OPTIONS
                                          .info = Info, .set_reset_options = SetResetOptions
#endif
  };
  return &kPlugin;
}
