"""Compares search-guided PPO with plain PPO, by optimiser steps and by simulator steps.

./run build && ./run exec python bench/search.py [pendulum | hopper]
"""

import argparse
import shutil
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness

Line = dict[str, Any]
ARMS = ["PPO", "With search"]


@dataclass(frozen=True)
class Task:
    seeds: list[int]
    arms: list[list[str]]  # For each, a config and its overrides.
    updates: list[int]  # Where the returns are read.
    simulator_steps: list[int]


HOPPER_SEARCH = "ppo.search={start_step: 10_000, end_step: 20_000, simulations: 16}"
TASKS = {
    "pendulum": Task(
        [1, 2, 3, 4, 5],
        [["pendulum-ppo"], ["pendulum-ppo-search"]],
        [1_000, 1_500, 2_000, 3_000, 5_000, 10_000],
        [25_000, 50_000, 100_000, 250_000, 500_000, 750_000],
    ),
    # Plain PPO runs for longer, so that both arms take about as many simulator steps.
    "hopper": Task(
        [1, 2, 3],
        [["hopper-ppo", "stop.steps=125_000"], ["hopper-ppo", "stop.steps=60_000", HOPPER_SEARCH]],
        [1_500, 2_000, 3_000, 5_000, 8_000],
        [10_000, 25_000, 50_000, 100_000, 120_000],
    ),
}


def updates(line: Line) -> int:
    return int(line["updates"])


def simulator_steps(line: Line) -> int:
    return int(line["env_steps"] + line.get("search_steps", 0))


def train(run_dir: Path, name: str, *overrides: str) -> list[Line]:
    """A line of metrics for each batch. A run that has finished is only read."""
    if not (run_dir / "finished").exists():
        shutil.rmtree(run_dir, ignore_errors=True)
        config = harness.ROOT / "configs" / f"{name}.yaml"
        arguments = ["--inline", "report_seconds=1e-9", "learner.threads=1"]
        harness.train(config, run_dir, *arguments, *overrides)
    return harness.read_metrics(run_dir)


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


def compare(name: str, seeds: list[int], folder: Path) -> None:
    task = TASKS[name]
    arms = [
        [train(folder / f"{name}-{index}-{seed}", *arm, f"seed={seed}") for seed in seeds]
        for index, arm in enumerate(task.arms)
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
    ]:
        means = (statistics.mean(line.get(key, 0) for line in lines) for lines in ends)
        rows.append([title, *(f"{mean:,.0f}" for mean in means)])
    print_table(["At the end", *ARMS], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--seeds", type=int, nargs="+")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep runs, and reuse them")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(TASKS):
        parser.error(f"no task is called {', '.join(unknown)}")
    print(f"{harness.describe_machine()}\n")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.names or TASKS:
            compare(name, arguments.seeds or TASKS[name].seeds, arguments.keep or Path(scratch))


if __name__ == "__main__":
    main()
