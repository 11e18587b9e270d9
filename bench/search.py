"""Compares search-guided PPO with plain PPO, by optimiser steps and by simulator steps.

./run build && ./run exec python bench/search.py [pendulum | hopper]
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness

Line = dict[str, Any]
ARMS = {"PPO": "ppo", "With search": "ppo-search"}


@dataclass(frozen=True)
class Task:
    seeds: list[int]
    overrides: list[str]  # For both arms.
    updates: list[int]  # Where the returns are read.
    simulator_steps: list[int]


TASKS = {
    "pendulum": Task(
        [1, 2, 3, 4, 5],
        [],
        [2_000, 4_000, 6_000, 8_000, 12_000],
        [50_000, 100_000, 250_000, 1_000_000, 5_000_000],
    ),
    "hopper": Task(
        [1, 2, 3],
        [],
        [2_000, 4_000, 6_000],
        [25_000, 50_000, 100_000],
    ),
}


def updates(line: Line) -> int:
    return int(line["updates"])


def simulator_steps(line: Line) -> int:
    return int(line["env_steps"] + line.get("search_steps", 0))


def train(name: str, seed: int, overrides: list[str]) -> list[Line]:
    """A line of metrics for each batch. The run is inline, so that it repeats exactly."""
    with tempfile.TemporaryDirectory() as folder:
        config = harness.ROOT / "configs" / f"{name}.yaml"
        arguments = ["--inline", f"seed={seed}", "report_seconds=1e-9", "learner.threads=1"]
        harness.train(config, Path(folder), *arguments, *overrides)
        lines = (Path(folder) / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def spread(returns: list[float]) -> str:
    deviation = f" ± {statistics.stdev(returns):.0f}" if len(returns) > 1 else ""
    return f"{statistics.mean(returns):.0f}{deviation}".replace("-", "\N{MINUS SIGN}")


def return_at(runs: list[list[Line]], clock: Callable[[Line], int], mark: int) -> str:
    """Over the seeds, at the first batch that reaches `mark`. Empty if a run ended before it."""
    reached = [[line for line in run if clock(line) >= mark] for run in runs]
    return spread([lines[0]["mean_return"] for lines in reached]) if all(reached) else ""


def print_table(head: list[str], rows: list[list[str]]) -> None:
    print(f"| {' | '.join(head)} |\n|{'--:|' * len(head)}")
    print(*(f"| {' | '.join(row)} |" for row in rows), "", sep="\n", flush=True)


def compare(name: str, seeds: list[int], overrides: list[str]) -> None:
    task = TASKS[name]
    arms = [
        [train(f"{name}-{config}", seed, task.overrides + overrides) for seed in seeds]
        for config in ARMS.values()
    ]
    print(f"{name}, seeds {', '.join(map(str, seeds))}\n")
    for title, clock, marks in [
        ("Updates", updates, task.updates),
        ("Simulator steps", simulator_steps, task.simulator_steps),
    ]:
        rows = [[f"{mark:,}", *(return_at(runs, clock, mark) for runs in arms)] for mark in marks]
        print_table([title, *ARMS], rows)

    ends = [[run[-1] for run in runs] for runs in arms]
    rows = [["Return", *(spread([line["mean_return"] for line in lines]) for lines in ends)]]
    for title, key in [
        ("Updates", "updates"),
        ("The policy's steps", "env_steps"),
        ("The search's steps", "search_steps"),
        ("Seconds", "train_seconds"),
    ]:
        means = (statistics.mean(line.get(key, 0) for line in lines) for lines in ends)
        rows.append([title, *(f"{mean:,.0f}" for mean in means)])
    print_table(["At the end", *ARMS], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--seeds", type=int, nargs="+")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(TASKS):
        parser.error(f"no task is called {', '.join(unknown)}")
    print(f"{harness.describe_machine()}\n")
    for name in arguments.names or TASKS:
        compare(name, arguments.seeds or TASKS[name].seeds, arguments.set)


if __name__ == "__main__":
    main()
