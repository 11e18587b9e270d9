"""The rate of an Atari PPO job on cores that do only its arithmetic, or only its emulation."""

import os
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from peer_job import Job, answer

CORES = len(os.sched_getaffinity(0))
MATRIX_SIDE = 2048
EMULATOR_SECONDS = 2


def layer_costs(config: dict[str, Any], actions: int) -> list[int]:
    """Each layer's multiply-adds, in a forward pass of one observation."""
    network = config["network"]
    side, channels = config["atari"]["screen_size"], config["frame_stack"]
    costs = []
    for stage in network["convolutions"]:
        side = (side - stage["kernel"]) // stage["stride"] + 1
        costs.append(side**2 * stage["channels"] * stage["kernel"] ** 2 * channels)
        channels = stage["channels"]
    inputs = side**2 * channels
    for outputs in (network["image_features"], *network["hidden"], actions + 1):
        costs.append(inputs * outputs)
        inputs = outputs
    return costs


def step_cost(config: dict[str, Any], actions: int) -> int:
    """The multiply-adds of acting on one observation, finding its value, and training on it."""
    costs = layer_costs(config, actions)
    forward = sum(costs)
    # Gradients of the weights cost as much again, and so do those of the inputs, which the first
    # layer does without.
    epoch = 3 * forward - costs[0]
    return 2 * forward + int(config["ppo"]["epochs"]) * epoch


def multiply_adds_per_second() -> float:
    """In a large float32 product on every core: the best that either library gives."""
    import torch

    torch.set_num_threads(CORES)
    matrix = np.random.default_rng(0).random((2, MATRIX_SIDE, MATRIX_SIDE), np.float32)
    products = partial(torch.mm, *torch.from_numpy(matrix)), partial(np.matmul, *matrix)
    seconds = min(min(timeit.repeat(product, number=1, repeat=8)) for product in products)
    return MATRIX_SIDE**3 / seconds


def make_emulator(job: Job) -> Any:
    sticky = job.config["atari"]["sticky_actions"]
    game: Any = gymnasium.make(f"ale_py:{job.gym_id}", repeat_action_probability=sticky).unwrapped
    return game.ale


def emulated_steps_per_second(job: Job) -> float:
    """On one core, with random actions, and with no screen read."""
    ale, random = make_emulator(job), np.random.default_rng(0)
    actions = ale.getMinimalActionSet()
    steps, deadline = 0, time.perf_counter() + EMULATOR_SECONDS
    while time.perf_counter() < deadline:
        action = actions[random.integers(len(actions))]
        for _ in range(job.config["atari"]["frame_skip"]):
            ale.act(action)
        steps += 1
        if ale.game_over():
            ale.reset_game()
    return steps / EMULATOR_SECONDS


def main() -> None:
    job = Job()
    if job.setting["part"] == "arithmetic":
        actions = len(make_emulator(job).getMinimalActionSet())
        rate = multiply_adds_per_second() / step_cost(job.config, actions)
    else:
        with ProcessPoolExecutor(CORES) as pool:
            rate = sum(pool.map(emulated_steps_per_second, [job] * CORES))
    answer(0, rate, None)


if __name__ == "__main__":
    main()
