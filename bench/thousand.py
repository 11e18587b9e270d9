"""Trains with 1,000 actors, kills their learner, and checks that they come back and solve the task.

./run build all && ./run exec python bench/thousand.py

Each actor is the real loop with its own connections, but many share a process.
"""

import argparse
import contextlib
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

import harness
from harness.live import LiveRun, of_role, scrape

CONFIG = harness.ROOT / "configs/bench/thousand.yaml"
ACTORS_IN_A_PROCESS = 100
SECONDS = 20  # Over which a rate is measured.


@contextlib.contextmanager
def crowd(actors: int, keys: list[str]) -> Iterator[LiveRun]:
    program = harness.GREENROOM.with_name("many_actors")
    with LiveRun(CONFIG, *keys) as run, contextlib.ExitStack() as hosts:
        run.wait_until(lambda status: status["actors"] == 1)  # The one that `train` starts.
        for first in range(1, actors, ACTORS_IN_A_PROCESS):
            count = min(ACTORS_IN_A_PROCESS, actors - first)
            host = hosts.enter_context(subprocess.Popen([program, run.folder, str(count)]))
            hosts.callback(host.kill)
        run.wait_until(lambda status: status["actors"] == actors)
        yield run


def trained_rate(run: LiveRun) -> float:
    begun = run.status()["train_seconds"] + 5
    time.sleep(SECONDS + 5)
    lines = harness.read_metrics(run.folder)
    first, *_, last = (line for line in lines if line["train_seconds"] > begun)
    steps = [line["env_steps"] - line["discarded_steps"] for line in (first, last)]
    return float((steps[1] - steps[0]) / (last["train_seconds"] - first["train_seconds"]))


def servers(status: dict[str, Any]) -> list[dict[str, float]]:
    """The learner's metrics, and then each shard's."""
    processes = of_role(status, "learner") + of_role(status, "replay")
    return [scrape(process["metrics_url"]) for process in processes]


def seconds_to_return(run: LiveRun, actors: int) -> float:
    """From the start of the next learner, until every actor has joined it and is stepping."""
    (old,) = of_role(run.status(), "learner")
    others = set(run.children())
    run.signal(old["pid"], signal.SIGKILL)
    while not set(run.children()) - others:
        time.sleep(0.01)
    start = time.monotonic()

    def all_work(status: dict[str, Any]) -> bool:
        time.sleep(0.4)  # The status of so many is no small thing to ask for.
        busy = [actor.get("busy", 0) > 0 for actor in of_role(status, "actor")]
        return bool(of_role(status, "learner")[0]["pid"] != old["pid"]) and sum(busy) == actors

    run.wait_until(all_work)
    return time.monotonic() - start


def is_solved(status: dict[str, Any]) -> bool:
    time.sleep(2)
    return bool(status.get("mean_return", 0) >= 475)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actors", type=int, default=1000)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    actors = options.actors
    print(harness.describe_machine())
    config = harness.read_config(CONFIG, *options.set)
    alone = config["envs_per_actor"] / config["env_args"]["step_seconds"]
    with crowd(actors, options.set) as run:
        status = run.status()
        start, before = time.monotonic(), servers(status)
        rate = trained_rate(run)
        elapsed, after = time.monotonic() - start, servers(status)
        share = rate / alone / actors
        print(f"{rate:,.0f} trained steps/s, {share:.1%} of what their sleep allows")
        busy = harness.read_metrics(run.folder)[-1]["learner_busy"]
        print(f"Learning takes {busy:.1%} of the loop's time")
        for number, (old, new) in enumerate(zip(before, after, strict=True)):
            cores = (new["cpu_seconds_total"] - old["cpu_seconds_total"]) / elapsed
            print(
                f"{'Shard' if number else 'Learner'}: {cores:.1%} of a core, "
                f"{new['resident_bytes'] / 1e6:.0f} MB, {new['threads']:.0f} threads"
            )
        copies = after[0]["policy_copies_max"]
        print(f"At most {copies:.0f} copies of a policy")
        seconds = seconds_to_return(run, actors)
        print(f"All back at work {seconds:.1f} s after the next learner started")
        end = run.wait_until(is_solved, 900)
        print(f"Solved after {end['env_steps']:,} steps, in {end['train_seconds']:.0f} s")
        threads = [int(metrics["threads"]) for metrics in servers(end)]
        print(f"Threads by then: {threads}")
    return 0 if share >= 0.9 and max(threads) < 50 and copies <= 16 and seconds <= 15 else 1


if __name__ == "__main__":
    sys.exit(main())
