"""Compares steps/s on configs/bench/cartpole-rate.yaml with Stable-Baselines3's, taking turns.

./run build && ./run exec python bench/rate.py
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import harness

CONFIG = harness.ROOT / "configs/bench/cartpole-rate.yaml"
PEER = "stable-baselines3==2.7.1"
PEER_STEPS = 300_000
TARGET_RATIO = 10
MAX_ACTOR_BYTES = 40e6


def greenroom_rate(*arguments: str) -> float:
    """Counts only the steps that were learned from."""
    with tempfile.TemporaryDirectory() as folder:
        summary = harness.train(CONFIG, Path(folder), *arguments)
    return float((summary["env_steps"] - summary["discarded_steps"]) / summary["train_seconds"])


def peer_rate(python: Path, threads: int) -> float:
    script = Path(__file__).with_name("sb3_cartpole_rate.py")
    result = harness.output_of(python, script, str(threads), str(PEER_STEPS))
    return float(json.loads(result)["steps_per_second"])


def peak_actor_bytes() -> int:
    """The largest peak resident size among the actors of a run that has gone on for 10 s."""
    with tempfile.TemporaryDirectory() as folder:
        command = [str(harness.GREENROOM), "train", str(CONFIG), f"run_dir={folder}", "stop.steps="]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
            try:
                time.sleep(10)
                status = json.loads(
                    harness.output_of(harness.GREENROOM, "status", folder, "--json")
                )
                pids = [entry["pid"] for entry in status["processes"] if entry["role"] == "actor"]
                facts = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
            finally:
                run.terminate()
    return 1024 * max(map(int, re.findall(r"VmHWM:\s*(\d+) kB", facts)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    python = harness.peer_python(PEER)

    rates: dict[str, list[float]] = defaultdict(list)
    for _ in range(repeats):
        rates["Greenroom, over gRPC"].append(greenroom_rate())
        rates["Greenroom, over gRPC, `ppo.max_lag=0`"].append(greenroom_rate("ppo.max_lag=0"))
        rates["Greenroom, `--inline`"].append(greenroom_rate("--inline"))
        for threads in sorted({1, len(os.sched_getaffinity(0))}):
            rates[f"Stable-Baselines3, threads: {threads}"].append(peer_rate(python, threads))
    medians = {name: statistics.median(values) for name, values in rates.items()}
    peer = max(rate for name, rate in medians.items() if name.startswith("Stable"))
    actor_bytes = peak_actor_bytes()

    print(f"{harness.describe_machine()}; {PEER}; medians of {repeats}\n")
    print("| Trainer | Steps/s | Range | Times the peer's best |\n|---|--:|--:|--:|")
    for name, values in rates.items():
        spread = f"{min(values):,.0f} to {max(values):,.0f}"
        print(f"| {name} | {medians[name]:,.0f} | {spread} | {medians[name] / peer:.1f} |")
    print(f"\nAn actor's peak resident memory: {actor_bytes / 1e6:.1f} MB")
    fast_enough = medians["Greenroom, over gRPC"] >= TARGET_RATIO * peer
    return 0 if fast_enough and actor_bytes <= MAX_ACTOR_BYTES else 1


if __name__ == "__main__":
    sys.exit(main())
