"""Trains d3rlpy's BC or IQL on a Minari dataset, and prints return and processor time as JSON.

with_d3rlpy.py ALGORITHM DATASET_ID UPDATES SEED EPISODES
"""

import contextlib
import json
import sys
import time

import d3rlpy
import gymnasium
import minari
import numpy as np
import torch

BATCH_SIZE = 256


def main() -> None:
    algorithm, name, (updates, seed, episodes) = *sys.argv[1:3], map(int, sys.argv[3:])
    torch.set_num_threads(1)
    d3rlpy.seed(seed)
    start = time.process_time()
    source = minari.load_dataset(name)
    data = d3rlpy.dataset.create_infinite_replay_buffer(
        [
            d3rlpy.dataset.Episode(
                episode.observations[:-1],
                episode.actions,
                episode.rewards[:, None],
                bool(episode.terminations[-1]),
            )
            for episode in source
        ]
    )
    shared = {
        "batch_size": BATCH_SIZE,
        "observation_scaler": d3rlpy.preprocessing.StandardObservationScaler(),
    }
    if algorithm == "bc":
        config = d3rlpy.algos.BCConfig(**shared)
    else:  # With the scale of rewards that IQL's paper gives these tasks.
        scaler = d3rlpy.preprocessing.ReturnBasedRewardScaler(multiplier=1000.0)
        config = d3rlpy.algos.IQLConfig(**shared, reward_scaler=scaler)
    learner = config.create()
    quiet = d3rlpy.logging.NoopAdapterFactory()
    learner.fit(data, updates, updates, logger_adapter=quiet, show_progress=False)
    seconds = time.process_time() - start

    env, total = gymnasium.make(source.env_spec.id), 0.0
    for episode in range(episodes):
        observation, ended = env.reset(seed=episode)[0], False
        while not ended:
            action = learner.predict(observation[None].astype(np.float32))[0]
            observation, reward, terminated, truncated, _ = env.step(action)
            total, ended = total + float(reward), terminated or truncated
    print(json.dumps({"return": total / episodes, "seconds": seconds}), file=sys.__stdout__)


if __name__ == "__main__":
    with contextlib.redirect_stdout(None):
        main()
