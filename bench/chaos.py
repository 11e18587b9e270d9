"""Kills and freezes random roles while runs learn, and checks that each still reaches its target.

./run build && ./run exec python bench/chaos.py
"""

import argparse
import random
import signal
import threading
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
from harness.live import LiveRun

# The simulators are slowed, so that faults which are spread over the learning come this far apart.
SECONDS_BETWEEN_FAULTS = 1.2


@dataclass
class Job:
    config: str
    environments: int
    learning_steps: int  # About as many as it needs when nothing fails.
    score: str
    target: float
    overrides: tuple[str, ...] = ()
    actors: int = 2


# A schedule that has fallen to 0 could not make up for a fault, so the rates are constant.
JOBS = {
    "ppo": Job("cartpole-ppo", 16, 30_000, "mean_return", 475, ("ppo.learning_rate=5e-4",)),
    "impala": Job(
        "cartpole-impala", 32, 150_000, "mean_return", 475, ("impala.learning_rate=7e-4",)
    ),
    # So many actors that its shards relay the policies.
    "relayed": Job(
        "cartpole-impala",
        32,
        150_000,
        "mean_return",
        475,
        ("impala={learning_rate: 7e-4, batch_size: 512}", "envs_per_actor=2", "replay.shards=3"),
        actors=16,
    ),
    "d4pg": Job("pendulum-d4pg", 4, 8_000, "eval_return", -200, ("eval.every_steps=1000",)),
}


def role_of(pid: int) -> str:
    try:
        words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
    except OSError:
        return ""
    return "evaluator" if "--evaluate" in words else Path(words[0]).name.partition("-")[2]


class FaultInjector:
    """Faults overlap: it does not wait for a role to come back before the next."""

    def __init__(self, run: LiveRun, seed: int, freezes: list[float]) -> None:
        self.run = run
        self.random = random.Random(seed)
        self.freezes = freezes
        self.roles: list[str] = []
        self.done: Counter[str] = Counter()
        self.thaws: list[threading.Timer] = []

    def inject(self) -> None:
        # Roles come in shuffled rounds, so that even a few faults reach them all.
        if not self.roles:
            self.roles = sorted({role_of(pid) for pid in self.run.children()} - {""})
            self.random.shuffle(self.roles)
        role, place, kills = self.roles.pop(), self.random.random(), self.random.random() < 0.6
        seconds = self.random.choice(self.freezes)
        while not (pids := [pid for pid in self.run.children() if role_of(pid) == role]):
            self.run.status()  # Fails if the run has ended.
        pid = pids[int(place * len(pids))]
        self.run.signal(pid, signal.SIGKILL if kills else signal.SIGSTOP)
        self.done[f"{role} {'killed' if kills else 'frozen'}"] += 1
        if not kills:
            self.thaws.append(threading.Timer(seconds, self.run.signal, (pid, signal.SIGCONT)))
            self.thaws[-1].daemon = True
            self.thaws[-1].start()


def survive(name: str, faults: int, seed: int, freezes: list[float]) -> str:
    job = JOBS[name]
    pause = faults * SECONDS_BETWEEN_FAULTS * job.environments / job.learning_steps
    arguments = [
        *job.overrides,
        f"actors={job.actors}",
        f"seed={seed}",
        "stop.steps=",
        f"env_args.step_seconds={pause}",
        "eval.env_args.step_seconds=0",
        "report_seconds=0.2",
        "checkpoint.every_seconds=0.3",
        "replay.snapshot_seconds=1" if job.score == "eval_return" else "eval.every_steps=0",
        "restart_frozen_seconds=20",
    ]
    start = time.monotonic()
    with LiveRun(harness.ROOT / f"configs/{job.config}.yaml", *arguments) as run:
        injector = FaultInjector(run, seed, freezes)
        for fault in range(1, faults + 1):
            due = job.learning_steps * fault // faults

            def has_come(status: dict[str, Any], due: int = due) -> bool:
                return bool(status["env_steps"] >= due)

            last_fault = run.wait_until(has_come)["env_steps"]
            injector.inject()
            time.sleep(SECONDS_BETWEEN_FAULTS / 2)
        # The score must be one that was earned after the last fault.
        fresh = last_fault + (2_000 if job.score == "eval_return" else 10_000)
        end = run.wait_until(
            lambda status: status["env_steps"] > fresh and status[job.score] >= job.target, 800
        )
        for thaw in injector.thaws:
            thaw.cancel()
        for pid in run.children():
            run.signal(pid, signal.SIGCONT)
        run.wait_until(lambda status: status["actors"] == job.actors)
        harness.output_of(harness.GREENROOM, "stop", run.folder)
        if run.process.wait() != 0:
            raise RuntimeError(run.log.read_text())
    kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(injector.done.items()))
    return (
        f"| {name} | {faults}: {kinds} | {end[job.score]:.0f} | {job.target} "
        f"| {end['env_steps']:,} | {time.monotonic() - start:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algorithms", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--faults", type=int, default=200, help="over all the runs")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--freezes",
        nargs="+",
        type=float,
        default=[0.2, 0.5, 0.5, 1, 1, 2, 2, 6, 15, 3600],
        help="seconds, of which each freeze draws one",
    )
    options = parser.parse_args()
    print("| Config | Faults | Return | Target | Steps | Seconds |\n|---|---|--:|--:|--:|--:|")
    for i, name in enumerate(options.algorithms):
        share = (options.faults + i) // len(options.algorithms)
        print(survive(name, share, options.seed + i, options.freezes), flush=True)


if __name__ == "__main__":
    main()
