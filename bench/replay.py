"""Compares replay's rates with Reverb's and a bare gRPC stream's, and measures how it scales.

./run test && ./run exec python bench/replay.py
"""

import argparse
import json
import statistics
import sys
from pathlib import Path
from typing import Any

import harness

PEER = ("dm-reverb==0.14.0", "tensorflow==2.14.0", "numpy<2")
SECONDS = 3
# Item bytes, items in a message, capacity.
SMALL, LARGE = (400, 256, 1_000_000), (28_224, 32, 20_000)
STACK_STEPS = 100_000
FRAME_BYTES = 84 * 84


def measure(*command: object) -> Any:
    return json.loads(harness.output_of(*map(str, command)).splitlines()[-1])


def own(*arguments: object) -> Any:
    return measure(harness.GREENROOM.with_name("replay_bench"), *arguments)


def compare_rates(python: Path, job: tuple[int, int, int], repeats: int) -> bool:
    """Prints two rows, and tells whether they meet their targets."""
    script = Path(__file__).parent / "peers/with_reverb.py"
    rounds = [
        own("rates", *job, SECONDS) | {"reverb": measure(python, script, *job, SECONDS)}
        for _ in range(repeats)
    ]
    met = True
    for operation in ("insert", "sample"):
        ours, reverb, bare = (
            statistics.median(rates[name][operation] for rates in rounds)
            for name in ("greenroom", "reverb", "bare")
        )
        print(
            f"| {job[0]:,} B | {operation} | {ours:,.0f} | {ours * job[0] / 1e6:,.0f} "
            f"| {reverb:,.0f} | {ours / reverb:.1f} | {ours / bare:.0%} |",
            flush=True,
        )
        met &= ours >= 3 * reverb if job == SMALL else ours >= max(reverb, 0.6 * bare)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--python", default="python3.11", help="Reverb needs 3.9 to 3.11")
    arguments = parser.parse_args()
    python = harness.peer_python(*PEER, base=arguments.python)

    print(f"{harness.describe_machine()}; {PEER[0]}; medians of {arguments.repeats}\n")
    print("| Item | | Items/s | MB/s | Reverb's items/s | Times Reverb | Of a bare stream |")
    print("|--:|---|--:|--:|--:|--:|--:|")
    met = [compare_rates(python, job, arguments.repeats) for job in (SMALL, LARGE)]

    one, ten = (own("scale", items)["sample"] for items in (1_000_000, 10_000_000))
    print(f"\nItems/s sampled and updated: {one:,.0f} of 1M, {ten:,.0f} of 10M ({ten / one:.0%})")
    stacks = own("stacks", STACK_STEPS)
    overhead = stacks["resident_bytes"] / stacks["items"] / FRAME_BYTES
    print(
        f"{stacks['items']:,} steps of 4x84x84 stacks: {stacks['resident_bytes'] / 1e6:.0f} MB, "
        f"{overhead:.3f} times one frame a step"
    )
    return 0 if all(met) and ten >= one / 3 and overhead <= 1.1 else 1


if __name__ == "__main__":
    sys.exit(main())
