"""A PPO job in Stable-Baselines3, or with a memory, in its RecurrentPPO."""

from pkgutil import resolve_name
from typing import Any

import gymnasium
import torch
from peer_job import Job
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize


class Clock(BaseCallback):  # type: ignore[misc]
    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job, self.running = job, True

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps:
            self.job.returns.clear()
            self.job.returns.extend(float(episode["r"]) for episode in self.model.ep_info_buffer)
            self.running = self.job.go_on(self.model.num_timesteps)

    def _on_step(self) -> bool:
        return self.running


class Hidden(BaseFeaturesExtractor):  # type: ignore[misc]
    """The layers that come before a memory."""

    def __init__(self, space: Any, net_arch: list[int], activation_fn: Any) -> None:
        super().__init__(space, net_arch[-1])
        self.layers = torch.nn.Sequential(*create_mlp(space.shape[0], 0, net_arch, activation_fn))

    def forward(self, observations: torch.Tensor) -> Any:
        return self.layers(observations)


def without_velocities(env: Any) -> Any:
    whole = env.observation_space
    space = gymnasium.spaces.Box(whole.low[::2], whole.high[::2])
    return gymnasium.wrappers.TransformObservation(env, lambda seen: seen[::2], space)


def schedule(value: Any) -> Any:
    """The jobs' schedules span `stop.steps`, as the peer's do."""
    if isinstance(value, dict):
        return lambda left: value["end"] + left * (value["start"] - value["end"])
    return value


def own_code(name: str) -> Any:
    """What a config's python:MODULE:FACTORY names."""
    return resolve_name(name.removeprefix("python:")) if name.startswith("python:") else None


def make_games(job: Job) -> Any:
    atari = job.config["atari"]
    processes = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
    games = make_atari_env(
        f"ale_py:{job.gym_id}",
        n_envs=job.envs,
        seed=job.config["seed"],
        # The peer's wrapper skips frames, so the game must not skip them too.
        env_kwargs={"frameskip": 1, "repeat_action_probability": atari["sticky_actions"]},
        wrapper_kwargs={key: atari[key] for key in ("frame_skip", "noop_max", "screen_size")}
        | {"terminal_on_life_loss": atari["life_loss"]},
        **(processes if job.setting["subprocesses"] else {}),
    )
    return VecFrameStack(games, job.config["frame_stack"])


def main() -> None:
    job = Job()
    ppo, seed = job.options, job.config["seed"]
    torch.set_num_threads(job.setting["threads"])
    is_atari = job.gym_id.startswith("ALE/")
    task = own_code(job.gym_id) or job.gym_id
    wrapper = None if job.config["env_args"].get("velocities", True) else without_velocities
    envs = (
        make_games(job) if is_atari else make_vec_env(task, job.envs, seed, wrapper_class=wrapper)
    )
    if not is_atari and (ppo["normalize_observations"] or ppo["normalize_rewards"]):
        envs = VecNormalize(
            envs,
            norm_obs=ppo["normalize_observations"],
            norm_reward=ppo["normalize_rewards"],
            gamma=ppo["gamma"],
        )
    activation = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[job.network["activation"]]
    network = {"net_arch": job.network["hidden"], "activation_fn": activation}
    if extractor := own_code(job.network["encoder"]):
        network["features_extractor_class"] = extractor
        network["features_extractor_kwargs"] = job.network["encoder_args"]
    trainer, policy = PPO, "CnnPolicy" if is_atari else "MlpPolicy"
    if job.network["lstm"]:
        trainer, policy = resolve_name("sb3_contrib:RecurrentPPO"), "MlpLstmPolicy"
        network = {
            "features_extractor_class": Hidden,
            "features_extractor_kwargs": network,
            "lstm_hidden_size": job.network["lstm"],
            "shared_lstm": True,
            "enable_critic_lstm": False,
            "net_arch": [],
        }
    model = trainer(
        policy,
        envs,
        n_steps=ppo["rollout_steps"],
        n_epochs=ppo["epochs"],
        batch_size=ppo["batch_size"],
        gamma=ppo["gamma"],
        gae_lambda=ppo["lambda"],
        learning_rate=schedule(ppo["learning_rate"]),
        clip_range=schedule(ppo["clip"]),
        ent_coef=ppo["entropy_weight"],
        policy_kwargs=network,
        seed=seed,
        device="cpu",
    )
    model.learn(10**12 if job.window else job.config["stop"]["steps"], callback=Clock(job))
    job.finish()
    envs.close()


if __name__ == "__main__":
    main()
