"""A PPO job in RLlib. bench/compare runs it with no network but loopback."""

import importlib
import os
from typing import Any

import ray
import torch
from peer_job import Job
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune.registry import register_env

GAMES_IN_A_SCORE = 1000


def play_game(config: PPOConfig, name: str) -> int:
    """Agents with equal spaces share a policy, as in Greenroom. Returns the count of agents."""
    _, module, factory = name.split(":")

    def make() -> Any:
        return getattr(importlib.import_module(module), factory)()

    game = make()
    agents = game.possible_agents
    spaces = [(game.observation_space(agent), game.action_space(agent)) for agent in agents]
    policies = {agent: agents[spaces.index(own)] for agent, own in zip(agents, spaces, strict=True)}
    register_env("game", lambda _: ParallelPettingZooEnv(make()))
    config.environment("game").env_runners(gym_env_vectorize_mode="sync").multi_agent(
        policies=set(policies.values()), policy_mapping_fn=lambda agent, *_, **__: policies[agent]
    ).reporting(metrics_num_episodes_for_smoothing=GAMES_IN_A_SCORE)
    return len(agents)


def main() -> None:
    job = Job()
    ppo, runners = job.options, job.setting["runners"]
    batch = job.envs * ppo["rollout_steps"]
    torch.set_num_threads(job.setting["threads"])
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray.init(
        address="local",
        num_cpus=runners + 1,
        include_dashboard=False,
        _node_ip_address="127.0.0.1",
        _temp_dir=job.folder,
    )
    config = (
        PPOConfig()
        .environment(job.gym_id)
        .env_runners(
            num_env_runners=runners,
            num_envs_per_env_runner=job.envs // max(runners, 1),
            gym_env_vectorize_mode="vector_entry_point",
            rollout_fragment_length=ppo["rollout_steps"],
        )
        .training(
            train_batch_size_per_learner=batch,
            minibatch_size=ppo["batch_size"],
            num_epochs=ppo["epochs"],
            lr=ppo["learning_rate"],
            gamma=ppo["gamma"],
            lambda_=ppo["lambda"],
            clip_param=ppo["clip"],
            grad_clip=ppo["max_grad_norm"],
            vf_loss_coeff=ppo["value_weight"],
            vf_clip_param=float("inf"),
            entropy_coeff=ppo["entropy_weight"],
            use_kl_loss=False,
        )
        .rl_module(
            model_config={
                "fcnet_hiddens": job.network["hidden"],
                "fcnet_activation": job.network["activation"],
                "vf_share_layers": job.network["shared"],
            }
        )
        .reporting(metrics_num_episodes_for_smoothing=20)
        .debugging(seed=job.config["seed"])
    )
    is_game = job.config["env"].startswith("python:")
    agents = play_game(config, job.config["env"]) if is_game else 1
    try:
        algorithm = config.build_algo()
        while True:
            sampled = algorithm.train()["env_runners"]
            if not job.go_on(agents * int(sampled["num_env_steps_sampled_lifetime"])):
                break
        job.returns.append(float(sampled["episode_return_mean"]) / agents)
        job.finish()
    finally:
        ray.shutdown()


if __name__ == "__main__":
    main()
