"""Times the promises of docs/reliability.md that are about time, and keeps the worst of each.

./run build && ./run exec python bench/recovery.py
"""

import argparse
import signal
import sys
import time
from collections.abc import Callable

import harness
from harness.live import LiveRun, of_role

ACTORS = 8


def drop_frozen_actor(run: LiveRun) -> float:
    run.signal(of_role(run.status(), "actor")[0]["pid"], signal.SIGSTOP)
    start = time.monotonic()
    run.wait_until(lambda status: status["actors"] == ACTORS - 1)
    return time.monotonic() - start


def rejoin(run: LiveRun) -> float:
    """The learner stays away until the members' pauses between tries are at their longest."""
    run.process.send_signal(signal.SIGSTOP)
    run.signal(of_role(run.status(), "learner")[0]["pid"], signal.SIGKILL)
    time.sleep(15)
    run.process.send_signal(signal.SIGCONT)
    run.wait_until(lambda _: True)
    start = time.monotonic()
    run.wait_until(lambda status: status["actors"] == ACTORS and of_role(status, "replay"))
    return time.monotonic() - start


def stop(run: LiveRun) -> float:
    start = time.monotonic()
    run.process.terminate()
    run.process.wait()
    return time.monotonic() - start


PROMISES: list[tuple[str, Callable[[LiveRun], float], float]] = [
    ("A frozen actor leaves the count", drop_frozen_actor, 15),
    ("Every member is back with a learner that was away for 15 s", rejoin, 5),
    ("Every process has saved and exited, after SIGTERM", stop, 5),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    print("| Event | Seconds | Promised |\n|---|--:|--:|")
    kept = True
    for name, measure, limit in PROMISES:
        worst = 0.0
        for _ in range(repeats):
            with LiveRun(harness.ROOT / "configs/bench/scaling.yaml", f"actors={ACTORS}") as run:
                run.wait_until(lambda status: status["actors"] == ACTORS and status["updates"] > 5)
                worst = max(worst, measure(run))
        kept &= worst <= limit
        print(f"| {name} | {worst:.1f} | {limit} |", flush=True)
    return 0 if kept else 1


if __name__ == "__main__":
    sys.exit(main())
