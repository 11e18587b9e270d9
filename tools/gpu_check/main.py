"""The command line, and running the cases in order."""

import argparse
import fnmatch
import itertools
import json
import math
import os
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .cases import CASES, Case, Figures
from .host import SECONDS_TO_STOP, CaseError, Host, Trial
from .pack import PACK, pack

GPU_SECONDS = 560
CORES_FOR_A_CASE = 5
SLOWER_ON_A_CPU = 3


class Check:
    """Each result and log is written as its case ends, so that a late failure loses nothing."""

    def __init__(self, host: Host, scratch: Path, output: Path, seconds: float) -> None:
        self.host, self.scratch = host, scratch
        self.end = time.monotonic() + seconds - SECONDS_TO_STOP
        self.results, self.log = output / "results.jsonl", output / "log.txt"
        self.writing = threading.Lock()
        output.mkdir(parents=True, exist_ok=True)
        for file in (self.results, self.log):
            file.write_text("")

    def run_all(self, cases: Sequence[Case]) -> list[str]:
        """Returns each one's outcome."""
        outcomes: list[str] = []
        for timed, group in itertools.groupby(cases, lambda case: case.timed):
            jobs = 1 if timed else max(1, self.host.cores // CORES_FOR_A_CASE)
            with ThreadPoolExecutor(jobs) as pool:
                outcomes += pool.map(self.run, group)
        return outcomes

    def run(self, case: Case) -> str:
        start = time.monotonic()
        limit = case.seconds * (SLOWER_ON_A_CPU if self.host.device == "cpu" else 1)
        trial = Trial(self.host, self.scratch / case.name, min(start + limit, self.end))
        trial.folder.mkdir()
        figures: Figures = {}
        try:
            outcome = "not run" if start >= self.end else "passed"
            if outcome == "passed":
                figures = case.check(trial)
        except Exception as error:  # One case's fault must not cost the others.
            outcome = "cut off" if time.monotonic() >= self.end else "FAILED"
            figures = {"error": str(error) if isinstance(error, CaseError) else repr(error)}
        seconds = round(time.monotonic() - start, 1)
        line = json.dumps({"case": case.name, "outcome": outcome, "seconds": seconds} | figures)
        with self.writing, self.results.open("a") as results, self.log.open("a") as log:
            print(line, file=results)
            print(f"===== {line}\n{trial.logs()}", file=log)
            details = ", ".join(f"{name} {value}" for name, value in figures.items())
            print(f"{case.name:<22}{outcome:<8}{seconds:6.1f} s  {details}", flush=True)
        return outcome


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/gpu-check",
        description="Installs the packed wheel, and runs real clusters with this Python's torch.",
        epilog="The cases: " + ", ".join(case.name for case in CASES),
    )
    parser.add_argument(
        "action", nargs="?", choices=["pack"], help="where there is a network: make what to copy"
    )
    parser.add_argument("--torch", default="2.11", help="for pack: the host's (%(default)s)")
    parser.add_argument("--cpu", action="store_true", help="do it all on the CPU")
    parser.add_argument("--only", default="*", metavar="CASE,...", help="names, or patterns with *")
    parser.add_argument("--seconds", type=float, help=f"for all cases ({GPU_SECONDS} on a GPU)")
    parser.add_argument("--wheel", type=Path, metavar="FILE", help=f"by default, {PACK.name}/'s")
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("gpu-results"),
        metavar="DIR",
        help="for results.jsonl and log.txt (%(default)s)",
    )
    return parser


def main() -> int:
    parser = make_parser()
    arguments = parser.parse_args()
    if arguments.action == "pack":
        return pack(arguments.torch)
    names: set[str] = set()
    for pattern in arguments.only.split(","):
        if not (found := fnmatch.filter((case.name for case in CASES), pattern)):
            parser.error(f"no case is called '{pattern}'; --help lists them")
        names.update(found)
    wheel = arguments.wheel or next(PACK.glob("*.whl"), None)
    if not wheel or not wheel.exists():
        parser.error("there is no wheel; make it with tools/gpu-check pack")

    with tempfile.TemporaryDirectory(prefix="gpu-check-") as scratch:
        device, cores = "cpu" if arguments.cpu else "cuda", len(os.sched_getaffinity(0))
        host = Host(Path(scratch, "site"), device, cores)
        seconds = arguments.seconds or (math.inf if arguments.cpu else GPU_SECONDS)
        check = Check(host, Path(scratch), arguments.output, seconds)
        host.install(wheel)
        host.torch_variables()  # Without a learner for this torch, it says so once, and exits.
        print(f"On {device}, with {cores} cores and {sys.executable}", flush=True)
        cases = [case for case in CASES if case.name in names]
        outcomes = check.run_all(cases)
    left = [case.name for case, outcome in zip(cases, outcomes, strict=True) if outcome != "passed"]
    print(f"{len(cases) - len(left)} of {len(cases)} passed; see {arguments.output}")
    if left:
        print(f"To run the others again, add --only {','.join(left)}")
    return 1 if left else 0
