#include "learner/config_keys.h"

#include "common/core/registry.h"

namespace greenroom {
namespace {

void DeclareDeploy(Config& config, Options options) {
  auto& deploy = config.deploy;
  options.Add("target", deploy.target, "Where [`deploy/cluster`](deploying.md) starts the run.")
      .OneOf({"local", "ssh", "slurm", "kubernetes", "compose"});
  options.Add("hosts", deploy.hosts, "The machines of the `ssh` target, with their roles.");
  options.Add("files", deploy.files, "Files and folders to send along, such as a simulator's.");
  options.Add("setup", deploy.setup, "Shell commands that prepare a host.");
  options.Add("ssh", deploy.ssh, "Options of the `ssh` target.");
  options.Add("slurm", deploy.slurm, "Options of the `slurm` target.");
  options.Add("kubernetes", deploy.kubernetes, "Options of the `kubernetes` target.");
  options.Add("compose", deploy.compose, "Options of the `compose` target.");
}

}  // namespace

Options DeclareKeys(Config& config) {
  Options options;
  config.env.DeclareTop(options);
  options.Add("curriculum", config.curriculum,
              "[Stages](curricula.md) that come before the real task, each with its own "
              "`reset_options` and an `until`.");
  options
      .Add("frame_stack", config.frame_stack,
           "How many of the latest observations the network sees. By default 1, and 4 for Atari.")
      .Between(1, kMaxFrameStack)
      .Fixed();
  options.Add("algorithm", config.algorithm_name, "Required. Its own options go under its name.")
      .OneOf(Registry<AlgorithmDefinition>::Names())
      .Fixed();
  options
      .Add("preset", config.preset,
           "The [kind of task](pixels.md#presets) whose defaults fill in the other keys. `auto` "
           "goes by the environment.")
      .OneOf({"auto", "vectors", "images", "atari"});
  options.Add("actors", config.actors, "Actor processes, over the whole cluster.")
      .Between(1, 100'000);
  options
      .Add("envs_per_actor", config.envs_per_actor,
           "Environments that each actor steps as a batch.")
      .Between(1, 65'536)
      .Fixed();
  options.Add(
      "device", config.device,
      "Where the learner computes: `cpu`, `cuda`, `cuda:N`, or `auto` for a GPU if there is one.");
  options
      .Add("precision", config.precision,
           "Of the learner's convolutions and hidden layers. Weights stay float32.")
      .OneOf({"float32", "bf16"});
  options.Add("learners", config.learners, "Learner processes. They share each batch evenly.")
      .Between(1, 1024);
  options.Add("inference", config.inference, "Where the policy runs for the actors.")
      .OneOf({"actor", "learner"});
  options.Add("seed", config.seed, "Behind every random number of the run.").AtLeast(0).Fixed();
  options.Add("run_dir", config.run_dir, "The run's folder. By default a fresh one under `runs/`.");
  options.Add("init_from", config.init_from,
              "A run folder or a policy file, whose weights and normalisers [a new run starts "
              "with](running.md#warm-starts).");
  options.Add("demonstrations", config.demonstrations,
              "[Recorded episodes](demonstrations.md) to learn from: `minari:ID`, or a dataset's "
              "folder.");
  options.Add("report_seconds", config.report_seconds, "Time between lines of `metrics.jsonl`.")
      .Above(0);
  options
      .Add("report_steps", config.report_steps,
           "A line is also written after this many steps. By default, a tenth of those so far.")
      .AtLeast(1);
  options
      .Add("restart_frozen_seconds", config.restart_frozen_seconds,
           "A role that has not answered for this long is replaced. With 0 it never is.")
      .AtLeast(0);
  options.Add("insecure", config.insecure,
              "Let other machines and users in, with [no TLS or token](security.md).");

  Options stop = options.Section("stop");
  stop.Add("steps", config.stop.steps, "Ends the run with the batch that reaches this many steps.")
      .AtLeast(1)
      .Live();
  stop.Add("updates", config.stop.updates, "The same for optimiser steps.").AtLeast(1).Live();
  stop.Add("seconds", config.stop.seconds, "Ends it after this much training time.")
      .Above(0)
      .Live();
  stop.Add("return", config.stop.mean_return,
           "Ends it when an evaluation, or with none the last 20 episodes, average this or more.")
      .Live();
  stop.Add("human_score", config.stop.human_score,
           "The same for an Atari game, on a scale where random play scores 0 and a person 1.")
      .Live();

  if (config.algorithm) config.algorithm->Declare(options.Section(config.algorithm_name));
  config.network.Declare(options.Section("network"));
  config.env.DeclareLeaves(options.Section("network"));

  config.exploration.Declare(options.Section("exploration"));
  config.agents.Declare(options.Section("agents"));
  config.self_play.Declare(options.Section("self_play"));

  Options replay = options.Section("replay");
  config.replay.table.DeclareShared(replay);
  replay.Add("shards", config.replay.shards, "Replay servers. They share the capacity evenly.")
      .Between(1, 1024);
  replay
      .Add("beta", config.replay.beta, "How fully importance weights undo `prioritized` sampling.")
      .Between(0, 1);
  replay
      .Add("hindsight", config.replay.hindsight,
           "The share of items whose [goals are relabelled](goals.md). By default 0.8 in a goal "
           "environment.")
      .Between(0, 0.95);
  replay
      .Add("demonstration_share", config.replay.demonstration_share,
           "The share of each batch that comes from `demonstrations`, if there are any.")
      .Between(0, 0.99);

  Options eval = options.Section("eval");
  eval.Add("every_steps", config.eval.every_steps,
           "Steps between evaluations beside training, or for `bc` and `iql`, updates. 0 turns "
           "them off.")
      .AtLeast(0);
  eval.Add("episodes", config.eval.episodes, "In each evaluation.").Between(1, 1e6);
  eval.Add("env_args", config.eval.env_args, "Amends `env_args` for evaluation.");
  eval.Add("reset_options", config.eval.reset_options, "The same for `reset_options`.").Live();
  eval.Add("deterministic", config.eval.deterministic, "Take the likeliest action.");
  eval.Add("against", config.eval.against,
           "In a game, who [plays the other sides](games.md#judging-play): `random`, a run or a "
           "policy file, or `self`. `auto` goes by the game.");

  Options learner = options.Section("learner");
  learner
      .Add("threads", config.learner.threads,
           "The learner's threads. By default the cores that actors leave, or with images or a "
           "`max_lag` of 0, all. Unless it is set to 1, a small network also borrows a core that "
           "is idle.")
      .Between(1, 1024);
  learner.Add("fused", config.learner.fused,
              "Use fused kernels. If not, plain LibTorch does it all.");
  learner.Add("graphs", config.learner.graphs,
              "Record each step of an update, and replay it: on a GPU, as a CUDA graph.");
  learner
      .Add("nccl_timeout_seconds", config.learner.nccl_timeout_seconds,
           "With several GPUs, the longest that learning from one batch may take.")
      .Above(0);
  learner.Add("nccl_trusted_network", config.learner.nccl_trusted_network,
              "Let GPU learners be on several hosts, though [NCCL has no TLS](security.md#nccl).");
  learner
      .Add("inference_batch", config.learner.inference_batch,
           "With `inference: learner`, observations that make a batch. By default, all actors'.")
      .Between(1, 1e9);
  learner
      .Add("inference_wait_seconds", config.learner.inference_wait_seconds,
           "The longest that an observation waits for that batch to fill.")
      .Between(0, 60);

  Options checkpoint = options.Section("checkpoint");
  checkpoint.Add("every_seconds", config.checkpoint.every_seconds, "Time between checkpoints.")
      .Above(0);
  checkpoint.Add("keep", config.checkpoint.keep, "How many to keep.").AtLeast(1);

  DeclareDeploy(config, options.Section("deploy"));
  return options;
}

}  // namespace greenroom
