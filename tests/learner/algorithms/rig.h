#pragma once

#include "actor/actor.h"
#include "actor/evaluate.h"
#include "actor/search/searcher.h"
#include "learner/algorithms/torch_trainer.h"
#include "replay/client/mixing.h"
#include "replay/table/table.h"
#include "tests/learner/module/handmade.h"
#include "tests/support/fakes.h"
#include "tests/support/matchers.h"

namespace greenroom {

using Overrides = std::vector<std::string>;

// A trainer and one actor, which take turns: a chunk, and a batch.
struct Rig {
  Rig(const std::string& algorithm, const Overrides& overrides,
      std::unique_ptr<Environment> given = nullptr)
      : config(MakeConfig(algorithm, overrides)),
        environment(given ? std::move(given)
                          : Must(MakeEnvironment(config.env, config.envs_per_actor))),
        plan(MakePlan(config, environment->spec())),
        trainer(Must(MakeTorchTrainer(config, plan, 1))),
        actor(Setup(), *environment, policy, replay) {
    EmptyReplay();
  }

  // An offline algorithm learns from the actor's chunks too.
  static Config MakeConfig(const std::string& algorithm, const Overrides& overrides) {
    Overrides all = Choosing(algorithm);
    all.insert(all.end(), overrides.begin(), overrides.end());
    return Must(ParseConfig("{env: cartpole, envs_per_actor: 8, device: cpu}", all));
  }

  static Plan MakePlan(Config chosen, const EnvSpec& spec) {
    if (EncoderOptions& network = chosen.network.images; network.NamesModule()) {
      network.module =
          std::make_shared<CapturedModule>(HandmadeModule(spec.observations[0].type.shape[0]));
    }
    Plan untimed = Must(chosen.algorithm->MakePlan(chosen, spec));
    untimed.chunk.max_seconds = 0;
    if (chosen.offline()) untimed.chunk.rows = 32 * untimed.chunk.stride;
    return untimed;
  }

  ActorSetup Setup() const {
    ActorSetup setup = {plan.chunk, config.exploration, static_cast<uint64_t>(config.seed)};
    setup.extensions =
        Must(MakeExtensions(plan.chunk, config.env, environment->size(), setup.seed));
    return setup;
  }

  void EmptyReplay() { table = std::make_unique<Table>(config.ShardTable(1), 1); }

  std::shared_ptr<const PolicyFile> Publish() {
    if (config.network.images.NamesModule()) {  // Actors cannot run a handmade one.
      const Overrides built_in = {"env=" + config.env.name, "learner.fused=false"};
      if (!policy.file) policy.file = Rig(config.algorithm_name, built_in).Publish();
      return policy.file;
    }
    return policy.file = std::make_shared<PolicyFile>(
               PolicyFile{.description = plan.policy, .weights = Must(trainer->PolicyWeights())});
  }

  // Makes a chunk, and returns a batch: that chunk, or a draw from all so far.
  Columns Act() {
    Publish();
    CHECK_OK(actor.Serve({.standing = {steps}}));
    Chunk chunk = std::exchange(replay.chunks, {}).front();
    steps += chunk.work.steps;
    if (!plan.grants.limiter) return chunk.columns;
    CHECK_OK(table->Insert(chunk, 0));
    drawn = Must(table->Sample(plan.grants.limiter->batch_items, 0));
    drawn.columns[kWeight] =
        FloatColumn({1, std::ssize(drawn.keys)}, ImportanceWeights(drawn.probabilities, 0.4));
    return drawn.columns;
  }

  Learned Learn(const Columns& batch) {
    Learned learned = Must(trainer->Learn({&batch, 1}, steps));
    if (!drawn.keys.empty() && !plan.clones)
      CHECK_OK(table->UpdatePriorities(drawn.boot, drawn.keys, learned.priorities));
    return learned;
  }

  // Trains until the mean of 20 episodes reaches `target`, or gives up.
  bool Reaches(double target, Environment& judge) {
    for (int batch = 1; steps < (plan.chunk.holds_items() ? 100'000 : 400'000); ++batch) {
      Learn(Act());
      if (batch % 20 != 0) continue;
      double total = 0;
      for (const Episode& episode : Must(Evaluate(Publish(), judge, {.episodes = 20})))
        total += episode.total_reward;
      if (total >= 20 * target) return true;
    }
    return false;
  }

  Config config;
  std::unique_ptr<Environment> environment;
  Plan plan;
  std::unique_ptr<Trainer> trainer;
  FixedPolicy policy;
  ChunkList replay;
  Actor actor;
  std::unique_ptr<Table> table;
  Samples drawn;
  int64_t steps = 0;
};

// Whether a rig that is restored after `batches`, and learns from as many more, equals an unbroken
// one.
inline bool ResumesToTheSameBits(const std::string& algorithm, Overrides overrides, int batches) {
  Rig unbroken(algorithm, overrides);
  for (int i = 0; i < batches; ++i) unbroken.Learn(unbroken.Act());
  overrides.emplace_back("seed=2");  // So that nothing agrees unless it was restored.
  Rig resumed(algorithm, overrides);
  CHECK_OK(resumed.trainer->Restore(Must(unbroken.trainer->Save())));
  CHECK_OK(resumed.actor.Restore(Must(unbroken.actor.Save())));
  resumed.steps = unbroken.steps;
  for (Rig* rig : {&unbroken, &resumed}) {
    rig->EmptyReplay();
    for (int i = 0; i < batches; ++i) rig->Learn(rig->Act());
  }
  return Must(resumed.trainer->Save()) == Must(unbroken.trainer->Save());
}

}  // namespace greenroom
