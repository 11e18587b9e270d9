"""A SAC job with hindsight in Stable-Baselines3, with as many updates for each step."""

import gymnasium
import torch
from peer_job import Job
from stable_baselines3 import SAC, HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env

STEPS_BETWEEN_LOOKS = 200


def main() -> None:
    job = Job()
    sac, replay = job.options, job.config["replay"]
    torch.set_num_threads(job.setting["threads"])
    model = SAC(
        "MultiInputPolicy",
        make_vec_env(lambda: gymnasium.make(job.gym_id), n_envs=job.envs),
        replay_buffer_class=HerReplayBuffer,
        replay_buffer_kwargs={"n_sampled_goal": 4, "goal_selection_strategy": "future"},
        learning_starts=replay["min_size"],
        batch_size=sac["batch_size"],
        gradient_steps=round(job.envs * replay["samples_per_insert"] / sac["batch_size"]),
        learning_rate=sac["learning_rate"],
        gamma=sac["gamma"],
        tau=sac["target_rate"],
        policy_kwargs={"net_arch": job.network["hidden"]},
        seed=job.config["seed"],
        device="cpu",
    )
    model.learn(replay["min_size"] + STEPS_BETWEEN_LOOKS)
    while job.go_on(model.num_timesteps):
        model.learn(STEPS_BETWEEN_LOOKS, reset_num_timesteps=False)
    job.finish()


if __name__ == "__main__":
    main()
