"""Holds a run with replay full while actors come and go, and checks that nothing grows.

./run build && ./run exec python bench/soak.py
"""

import argparse
import random
import signal
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

import harness
from harness.live import LiveRun, of_role

CAPACITY = 100_000
ARGUMENTS = [
    "stop.steps=",
    "stop.return=",
    "dqn.learning_rate=3e-4",
    "network.hidden=[32,32]",
    "actors=2",
    "envs_per_actor=16",
    "env_args.step_seconds=0.005",
    "eval.env_args.step_seconds=0",
    "eval.every_steps=100_000",
    "replay.sampler=prioritized",
    f"replay.capacity={CAPACITY}",
    "replay.shards=2",
    "replay.samples_per_insert=0.5",
    "replay.snapshot_seconds=10",
    "checkpoint.every_seconds=10",
]
# How far the last quarter's median may be above the second's: a share, and an amount.
ALLOWED = {"MB": (0.05, 1.0), "threads": (0.0, 2.0), "descriptors": (0.0, 2.0)}


def usage(pid: int) -> dict[str, float]:
    process = Path(f"/proc/{pid}")
    return {
        "MB": int((process / "statm").read_text().split()[1]) * 4096 / 1e6,
        "threads": len(list((process / "task").iterdir())),
        "descriptors": len(list((process / "fd").iterdir())),
    }


def churn(run: LiveRun, chance: random.Random, lasting: int) -> None:
    """Adds actors, kills one, and dismisses the rest. It ends with as many as it began with."""
    harness.output_of(harness.GREENROOM, "scale", run.folder, str(count := chance.randint(3, 6)))
    time.sleep(2.5)
    actors = of_role(run.wait_until(lambda status: status["actors"] == count), "actor")
    run.signal(chance.choice([a["pid"] for a in actors if a["pid"] != lasting]), signal.SIGKILL)
    time.sleep(1)
    harness.output_of(harness.GREENROOM, "scale", run.folder, "1")
    time.sleep(1.5)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    seconds = 60 * parser.parse_args().minutes
    chance = random.Random(1)
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    with LiveRun(harness.ROOT / "configs/cartpole-dqn.yaml", *ARGUMENTS) as run:
        run.wait_until(lambda s: sum(p.get("items", 0) for p in s["processes"]) == CAPACITY)
        harness.output_of(harness.GREENROOM, "scale", run.folder, "1")
        processes = run.wait_until(lambda status: status["actors"] == 1)["processes"]
        watched = {"supervisor": run.process.pid}
        watched |= {f"{process['role']} {i}": process["pid"] for i, process in enumerate(processes)}
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            churn(run, chance, next(p["pid"] for p in processes if p["role"] == "actor"))
            for name, pid in watched.items():
                for kind, value in usage(pid).items():
                    samples[name, kind].append(value)
        status = run.wait_until(lambda _: True)
        joins = (run.folder / "logs/learner.log").read_text().count("has joined")

    print(f"{status['env_steps']:,} steps, {status['updates']:,} updates, {joins} joins\n")
    print("| Process | " + " | ".join(ALLOWED) + " |\n|---|--:|--:|--:|")
    flat = True
    for name in watched:
        cells = []
        for kind, (share, amount) in ALLOWED.items():
            values = samples[name, kind]
            quarter = len(values) // 4
            early, late = map(statistics.median, (values[quarter : 2 * quarter], values[-quarter:]))
            flat &= late <= early * (1 + share) + amount
            cells.append(f"{early:.4g} → {late:.4g}")
        print(f"| {name.split()[0]} | {' | '.join(cells)} |")
    return 0 if flat else 1


if __name__ == "__main__":
    sys.exit(main())
