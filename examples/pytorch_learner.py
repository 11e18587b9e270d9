"""A learner of your own on Greenroom's replay: double DQN in PyTorch, with priorities.

    pip install torch gymnasium './python[replay]'
    python examples/pytorch_learner.py

Acting and learning take turns here. `act` could as well run in other processes, each with
`greenroom.ReplayClient(replay.address)`.
"""

import argparse
import copy
from collections.abc import Iterator
from typing import Any

import greenroom
import gymnasium
import numpy as np
import torch

ENVIRONMENTS, ROWS = 8, 8  # Of a chunk.
GAMMA = 0.99
TABLE = {"capacity": 50_000, "sampler": "prioritized", "alpha": 0.6, "transitions": True}


def act(network: Any, random: np.random.Generator) -> Iterator[tuple[dict[str, Any], list[float]]]:
    """Yields chunks, each with the returns of the episodes that ended in it."""
    envs = gymnasium.make_vec("CartPole-v1", ENVIRONMENTS)
    observation, _ = envs.reset(seed=int(random.integers(2**31)))
    ended, returns, epsilon = np.zeros(ENVIRONMENTS, bool), np.zeros(ENVIRONMENTS), 1.0
    while True:
        seen, rows, finished = [observation], [], []
        for _ in range(ROWS):
            with torch.no_grad():
                best = network(torch.from_numpy(observation)).argmax(1).numpy()
            explores = random.random(ENVIRONMENTS) < epsilon
            action = np.where(explores, random.integers(2, size=ENVIRONMENTS), best)
            observation, reward, terminated, truncated, _ = envs.step(action)
            # The step after an episode only resets, so its row is not valid and starts no item.
            rows.append((action, reward.astype(np.float32), terminated, ~ended))
            seen.append(observation)
            returns = np.where(ended, 0, returns + reward)
            ended = terminated | truncated
            finished += returns[ended].tolist()
        columns = zip(
            ("action", "reward", "terminated", "valid"), zip(*rows, strict=True), strict=True
        )
        yield {"obs": seen, **dict(columns)}, finished
        epsilon = max(0.03, 0.97 * epsilon)


def learn(sample: greenroom.Sample, network: Any, target: Any, optimizer: Any) -> Any:
    """Takes one optimiser step, and returns the items' new priorities."""
    observation, following = torch.from_numpy(sample["obs"])
    action, reward, terminated = (
        torch.from_numpy(sample[name][0]) for name in ("action", "reward", "terminated")
    )
    with torch.no_grad():
        best = network(following).argmax(1, keepdim=True)
        goal = reward + GAMMA * (1 - terminated) * target(following).gather(1, best)[:, 0]
    value = network(observation).gather(1, action[:, None])[:, 0]
    losses = torch.nn.functional.huber_loss(value, goal, reduction="none")
    optimizer.zero_grad()
    (torch.from_numpy(sample.weights(beta=0.5)) * losses).mean().backward()
    optimizer.step()
    return (value - goal).abs().detach().numpy() + 1e-3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chunks", type=int, default=600, help=f"of {ENVIRONMENTS * ROWS} rows")
    chunks = parser.parse_args().chunks

    torch.manual_seed(1)
    torch.set_num_threads(1)
    nn = torch.nn
    network = nn.Sequential(
        nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2)
    )
    target = copy.deepcopy(network)
    optimizer = torch.optim.Adam(network.parameters(), 2e-3)
    experience = act(network, np.random.default_rng(1))
    returns: list[float] = []

    with greenroom.serve_replay({"experience": TABLE}) as replay:
        for number in range(1, chunks + 1):
            chunk, finished = next(experience)
            replay.insert("experience", chunk)
            returns += finished
            for _ in range(8):
                sample = replay.sample("experience", 128)
                replay.update_priorities(sample, learn(sample, network, target, optimizer))
            if number % 4 == 0:
                target.load_state_dict(network.state_dict())
            if number % 50 == 0:
                print(f"{sample.table_size} items, mean return {np.mean(returns[-20:]):.0f}")


if __name__ == "__main__":
    main()
