#include "actor/chunk_maker.h"

#include "actor/actor.h"
#include "actor/games/game_actor.h"

namespace greenroom {

std::unique_ptr<ChunkMaker> MakeChunkMaker(ActorSetup setup, Environment& environment,
                                           PolicySource& policies, ReplayWriter& replay) {
  if (environment.spec().game)
    return std::make_unique<GameActor>(std::move(setup), environment, policies, replay);
  return std::make_unique<Actor>(std::move(setup), environment, policies, replay);
}

void SeedEnvironments(uint64_t actor_seed, Environment& environment) {
  for (int64_t i = 0; i < environment.size(); ++i)
    environment.Seed(i, DeriveSeed({actor_seed, static_cast<uint64_t>(i), kSeedEnvironment}));
}

}  // namespace greenroom
