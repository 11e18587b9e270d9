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

absl::Status SetResetOptions(const LiveSettings& settings, Environment& environment) {
  GR_ASSIGN_OR_RETURN(const Json options, ParseJson(settings.reset_options));
  return environment.SetResetOptions(options);
}

absl::Status SettingsInForce::Follow(const Grant& grant, Environment& environment,
                                     absl::FunctionRef<void(const ExplorationOptions&)> explore) {
  if (!grant.settings || grant.settings == settings_) return absl::OkStatus();
  if (!settings_ || settings_->task != grant.settings->task)
    GR_RETURN_IF_ERROR(SetResetOptions(*grant.settings, environment));
  settings_ = grant.settings;
  if (settings_->exploration.empty()) return absl::OkStatus();
  GR_ASSIGN_OR_RETURN(const auto options, ExplorationOptions::FromYaml(settings_->exploration));
  explore(options);
  return absl::OkStatus();
}

void SeedEnvironments(uint64_t actor_seed, Environment& environment) {
  for (int64_t i = 0; i < environment.size(); ++i)
    environment.Seed(i, DeriveSeed({actor_seed, static_cast<uint64_t>(i), kSeedEnvironment}));
}

}  // namespace greenroom
