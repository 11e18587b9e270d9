"""Trains shipped configs over seeds, and checks their returns on Gymnasium's own tasks.

./run build && ./run exec python bench/learning.py [CONFIG_NAME ...]
"""

import argparse
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import harness

PASSING_SHARE = 0.8


@dataclass(frozen=True)
class Task:
    gym_id: str | None  # None for a built-in probe.
    target: float
    max_steps: int


TASKS = {
    "cartpole-ppo": Task("CartPole-v1", 475, 300_000),
    "cartpole-impala": Task("CartPole-v1", 475, 1_500_000),
    "pendulum-ppo": Task("Pendulum-v1", -200, 300_000),
    "halfcheetah-ppo": Task("HalfCheetah-v5", 1443, 1_000_000),
    "pendulum-d4pg": Task("Pendulum-v1", -200, 60_000),
    "pendulum-td3": Task("Pendulum-v1", -200, 60_000),
    "pendulum-sac": Task("Pendulum-v1", -200, 60_000),
    "cartpole-dqn": Task("CartPole-v1", 475, 150_000),
    "cartpole-c51": Task("CartPole-v1", 475, 150_000),
    "acrobot-dqn": Task("Acrobot-v1", -90, 300_000),
    "mountain_car_continuous-d4pg": Task("MountainCarContinuous-v0", 90, 900_000),
    "halfcheetah-d4pg": Task("HalfCheetah-v5", 4000, 300_000),
    "cartpole-a3c": Task("CartPole-v1", 475, 1_500_000),
    "taxi-ppo": Task("Taxi-v3", 7, 500_000),
    "taxi-dqn": Task("Taxi-v3", 7, 200_000),
    "recall-impala": Task(None, 0.95, 200_000),
    "recall-ppo": Task(None, 0.95, 50_000),
    "recall-r2d2": Task(None, 0.95, 50_000),
    "catch-impala": Task(None, 0.9, 350_000),
    "catch-dqn": Task(None, 0.9, 50_000),
    "catch_continuous-d4pg": Task(None, 0.9, 50_000),
    "sorter-ppo": Task(None, 4.9, 50_000),
}


def run(name: str, seeds: list[int], overrides: list[str]) -> bool:
    """Prints a row of the table, and tells whether enough seeds passed."""
    task = TASKS[name]
    returns, summaries = [], []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            config = harness.ROOT / "configs" / f"{name}.yaml"
            summaries.append(harness.train(config, Path(folder), f"seed={seed}", *overrides))
            returns.append(harness.evaluate(Path(folder), task.gym_id))
    steps = max(summary["env_steps"] for summary in summaries)
    seconds = statistics.median(summary["train_seconds"] for summary in summaries)
    passed = sum(value >= task.target for value in returns)
    listed = ", ".join(f"{value:.{0 if task.gym_id else 2}f}" for value in returns)
    print(
        f"| `{name}` | {task.gym_id or 'Built in'} | {steps:,} | {seconds:.0f} | {listed} "
        f"| {task.target:g} | {passed} of {len(seeds)} |",
        flush=True,
    )
    return bool(passed >= PASSING_SHARE * len(seeds) and steps <= task.max_steps)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CONFIG_NAME", help=", ".join(TASKS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(TASKS):
        parser.error(f"no task is called {', '.join(unknown)}")
    print(f"{harness.describe_machine()}\n")
    print("| Config | Task | Steps | Seconds | Return of each seed | Target | Passed |")
    print("|---|---|--:|--:|---|--:|---|")
    results = [run(name, arguments.seeds, arguments.set) for name in arguments.names or TASKS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
