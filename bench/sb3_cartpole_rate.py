"""configs/bench/cartpole-rate.yaml in Stable-Baselines3. Takes threads and steps; prints JSON."""

import json
import sys
import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

ENVS, ROLLOUT = 64, 64


def main() -> None:
    threads, steps = map(int, sys.argv[1:])
    torch.set_num_threads(threads)
    envs = make_vec_env("CartPole-v1", n_envs=ENVS, seed=1)
    model = PPO("MlpPolicy", envs, n_steps=ROLLOUT, n_epochs=1, batch_size=1024, device="cpu")
    model.learn(ENVS * ROLLOUT)  # The first update pays for lazy imports.
    start = time.perf_counter()
    model.learn(steps)
    print(json.dumps({"steps_per_second": model.num_timesteps / (time.perf_counter() - start)}))


if __name__ == "__main__":
    main()
