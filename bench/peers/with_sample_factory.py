"""The CartPole job or the Atari job, in Sample Factory."""

import functools
import sys
from typing import Any

import gymnasium
import torch
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv
from peer_job import Job
from sample_factory.algo.runners.runner import AlgoObserver
from sample_factory.cfg.arguments import parse_full_cfg, parse_sf_args
from sample_factory.envs.env_utils import register_env
from sample_factory.train import make_runner


class CartPoles(gymnasium.Env[Any, Any]):
    """Gymnasium's numpy batch, which the peer steps as one environment of many agents."""

    def __init__(self, size: int) -> None:
        self.batch: Any = CartPoleVectorEnv(size)
        self.num_agents = size
        self.observation_space = self.batch.single_observation_space
        self.action_space = self.batch.single_action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return self.batch.reset(seed=seed)

    def step(self, action: Any) -> Any:
        return self.batch.step(action)


def make_game(job: Job) -> Any:
    from ale_py.env import AtariEnv

    atari = job.config["atari"]
    game = AtariEnv(
        job.gym_id.removeprefix("ALE/").removesuffix("-v5").lower(),
        obs_type="grayscale",
        frameskip=1,
        repeat_action_probability=atari["sticky_actions"],
    )
    wrappers: Any = gymnasium.wrappers  # The peer needs an older Gymnasium than the project's.
    game = wrappers.AtariPreprocessing(game, atari["noop_max"], atari["frame_skip"])
    stacks = wrappers.FrameStack(game, job.config["frame_stack"])
    return wrappers.TransformObservation(stacks, lambda stack: stack[:])


def make_env(request: str, *_: Any, **__: Any) -> Any:
    job = Job(request)
    if job.gym_id == "CartPole-v1":
        return CartPoles(job.envs // job.setting["workers"])
    return make_game(job)


def ppo_flags(job: Job) -> dict[str, Any]:
    ppo = job.options
    return {
        "batched_sampling": True,
        "num_envs_per_worker": 1,
        "batch_size": ppo["batch_size"],
        "num_batches_per_epoch": job.envs * ppo["rollout_steps"] // ppo["batch_size"],
        "num_epochs": ppo["epochs"],
        "ppo_clip_ratio": ppo["clip"],
        "ppo_clip_value": 1e6,
        "normalize_input": ppo["normalize_observations"],
        "actor_critic_share_weights": job.network["shared"],
        "nonlinearity": job.network["activation"],
    }


def impala_flags(job: Job) -> dict[str, Any]:
    """One pass over each batch. This release fails with V-trace, so GAE stands in for it."""
    return {
        "batched_sampling": job.setting["serial"],
        "num_envs_per_worker": job.envs // job.setting["workers"],
        "batch_size": job.envs * job.options["rollout_steps"],
        "reward_clip": 1,
        "obs_scale": 255,
        "normalize_input": False,
        "encoder_conv_architecture": "convnet_atari",
        "nonlinearity": "relu",
    }


class Clock(AlgoObserver):  # type: ignore[misc]
    def __init__(self, job: Job) -> None:
        self.job, self.steps = job, 0

    def on_training_step(self, runner: Any, _: int) -> None:
        steps = runner.env_steps.get(0, 0)
        if steps > self.steps and not runner.stopped:
            self.steps = steps
            if not self.job.go_on(steps):
                self.job.returns.extend(map(float, runner.policy_avg_stats.get("reward", [[]])[0]))
                runner.cfg.train_for_env_steps = 0


def main() -> None:
    job = Job()
    options = job.options
    torch.set_num_threads(job.setting.get("threads", 1))  # Its own processes have one each.
    flags = {
        "env": "job",
        "train_dir": job.folder,
        "device": "cpu",
        "seed": job.config["seed"],
        "serial_mode": job.setting["serial"],
        "async_rl": not job.setting["serial"],
        "num_workers": job.setting["workers"],
        "worker_num_splits": 1,
        "set_workers_cpu_affinity": False,
        "decorrelate_envs_on_one_worker": False,
        "save_best_every_sec": 3600,
        "use_rnn": False,
        "recurrence": 1,
        "rollout": options["rollout_steps"],
        "gamma": options["gamma"],
        "gae_lambda": options["lambda"],
        "learning_rate": options["learning_rate"],
        "max_grad_norm": options["max_grad_norm"],
        "exploration_loss_coeff": options["entropy_weight"],
        "normalize_returns": options["normalize_rewards"],
    } | (ppo_flags(job) if job.config["algorithm"] == "ppo" else impala_flags(job))
    arguments = [f"--{name}={value}" for name, value in flags.items()]
    arguments += ["--encoder_mlp_layers", *map(str, job.network["hidden"])]
    register_env("job", functools.partial(make_env, sys.argv[1]))
    _, runner = make_runner(parse_full_cfg(parse_sf_args(arguments)[0], arguments))
    runner.register_observer(Clock(job))
    if runner.init() or runner.run():
        sys.exit("error: Sample Factory failed")
    job.finish()


if __name__ == "__main__":
    main()
