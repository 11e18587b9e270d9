"""Measures trained steps/s from 1 to 128 actor processes, and what each role pays for them.

./run build && ./run exec python bench/scaling.py
"""

import argparse
import sys
import time
from typing import Any

import harness
from harness.live import LiveRun, of_role, scrape

CONFIG = harness.ROOT / "configs/bench/scaling.yaml"
TARGET = 0.9
ROLES = ("learner", "replay", "actor")


def usage(status: dict[str, Any]) -> dict[str, dict[str, float]]:
    """One process of each role stands for the others."""
    return {role: scrape(of_role(status, role)[0]["metrics_url"]) for role in ROLES}


def measure(actors: int, seconds: float, overrides: list[str]) -> tuple[float, list[str]]:
    with LiveRun(CONFIG, f"actors={actors}", *overrides) as run:
        joined = run.wait_until(lambda status: status["actors"] == actors)["train_seconds"]
        status = run.wait_until(lambda status: status["train_seconds"] > joined + 3)
        start, before = time.monotonic(), usage(status)
        time.sleep(seconds)
        elapsed, after = time.monotonic() - start, usage(status)
        # A line is written just after a batch, so no part of one is counted.
        lines = harness.read_metrics(run.folder)
        first, *_, last = (line for line in lines if line["train_seconds"] > joined + 3)

    def trained(line: dict[str, float]) -> float:
        return line["env_steps"] - line["discarded_steps"]

    rate = (trained(last) - trained(first)) / (last["train_seconds"] - first["train_seconds"])
    cells = []
    for role in ROLES:
        cores = (after[role]["cpu_seconds_total"] - before[role]["cpu_seconds_total"]) / elapsed
        megabytes, threads = after[role]["resident_bytes"] / 1e6, after[role]["threads"]
        cells.append(f"{100 * cores:.1f}%, {megabytes:.0f} MB, {threads:.0f}")
    return rate, [f"{100 * last['learner_busy']:.1f}%", *cells]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15, help="measured at each size")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    print(f"{harness.describe_machine()}. For each role: share of a core, memory, threads.\n")
    print("| Actors | Trained steps/s | Of linear | Learning | Learner | Replay | One actor |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    rates = {}
    for actors in (1, 2, 4, 8, 16, 32, 64, 128):
        rates[actors], cells = measure(actors, options.seconds, options.set)
        share = rates[actors] / actors / rates[1]
        print(
            f"| {actors} | {rates[actors]:,.0f} | {share:.1%} | {' | '.join(cells)} |", flush=True
        )
    return 0 if all(rate >= TARGET * n * rates[1] for n, rate in rates.items()) else 1


if __name__ == "__main__":
    sys.exit(main())
