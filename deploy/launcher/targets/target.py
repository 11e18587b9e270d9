"""What every target does."""

import json
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..cluster import Cluster
from ..errors import ClusterError, UsageError
from ..programs import greenroom, run, say, show

SECONDS_TO_JOIN = 120

Status = dict[str, Any]


@dataclass(frozen=True)
class Unit:
    """A process, job, pod or container, as its engine sees it."""

    name: str
    state: str
    place: str = ""
    active: bool = True
    failed: bool = False


@dataclass(frozen=True)
class LogRequest:
    role: str | None
    lines: int
    follow: bool

    def tail(self) -> list[str]:
        return ["tail", "-v", "-n", str(self.lines), *(["-F"] if self.follow else []), "--"]


class Target(ABC):
    def __init__(self, cluster: Cluster) -> None:
        """Reads its own options, so that a mistake in any target's shows. It changes nothing."""
        self.cluster = cluster
        self.must_copy = True  # Whether `down` stops at a run that it cannot copy back.

    @abstractmethod
    def check(self, resume: bool) -> None:
        """Refuses what can be seen to be wrong before anything is made."""

    @abstractmethod
    def up(self, resume: bool) -> None:
        """If it fails, `down` follows."""

    @abstractmethod
    def scale(self, actors: int) -> None: ...

    @abstractmethod
    def units(self) -> list[Unit]: ...

    @abstractmethod
    def status(self) -> Status:
        """As `greenroom status --json` gives it. Raises ClusterError if there is none to get."""

    @abstractmethod
    def logs(self, request: LogRequest) -> None: ...

    @abstractmethod
    def down(self) -> None:
        """Lets the roles save, and ends them. It may be repeated."""

    def explain(self, unit: Unit) -> str:
        """Why a unit failed."""
        return "see 'deploy/cluster logs'"

    def copy_back(self, source: str, copy: Callable[[], None]) -> None:
        try:
            copy()
        except (ClusterError, OSError) as error:
            fault = f"the run stays in {source} and was not copied: {error}"
            if self.must_copy:
                raise ClusterError(fault) from error
            say(f"warning: {fault}")

    def status_if_any(self) -> Status:
        try:
            return self.status()
        except ClusterError as error:
            return {"state": "unknown", "reason": str(error)}

    def raise_failures(self, units: list[Unit]) -> None:
        for unit in units:
            if unit.failed:
                where = f" on {unit.place}" if unit.place else ""
                raise ClusterError(f"{unit.name} failed{where}: {self.explain(unit)}")

    def wait_until_joined(self) -> None:
        cluster = self.cluster
        wanted = Counter(actor=cluster.actors, replay=cluster.shards, follower=cluster.learners - 1)
        deadline = time.monotonic() + SECONDS_TO_JOIN
        while time.monotonic() < deadline:
            units = self.units()
            self.raise_failures(units)
            status = self.status_if_any()
            if status["state"] == "finished" and status.get("stop_reason") == "error":
                raise ClusterError("the run failed at its start; see 'deploy/cluster logs learner'")
            roles = [process["role"] for process in status.get("processes", [])]
            if status["state"] == "finished" or Counter(roles) >= wanted:
                return
            if not any(unit.active for unit in units):
                raise ClusterError("every role has exited; see 'deploy/cluster logs'")
            time.sleep(0.3)
        say(
            f"warning: not every role has joined after {SECONDS_TO_JOIN} s; see 'status' and 'logs'"
        )


def check_resume(run_dir: str, holds_run: bool, resume: bool) -> None:
    if holds_run and not resume:
        raise UsageError(f"{run_dir} already holds a run; add --resume, or choose another run_dir")
    if resume and not holds_run:
        raise UsageError(f"--resume needs a run_dir that holds a run, and {run_dir} holds none")


class NearTarget(Target):
    """One whose run folder this machine can see."""

    @property
    def run_dir(self) -> Path:
        return Path(self.cluster.run_dir).absolute()

    def check(self, resume: bool) -> None:
        check_resume(self.cluster.run_dir, (self.run_dir / "run.json").exists(), resume)

    def open_run(self) -> None:
        self.run_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        if (self.run_dir / "run.json").exists():
            (self.run_dir / "finished").unlink(missing_ok=True)

    def status(self) -> Status:
        return stored_status(self.run_dir)

    def logs(self, request: LogRequest) -> None:
        files = sorted((self.run_dir / "logs").glob(f"{request.role or ''}*.log"))
        if not files:
            raise ClusterError(f"{self.run_dir / 'logs'} holds no {request.role or 'role'}'s log")
        show([*request.tail(), *files])


def stored_status(run_dir: Path) -> Status:
    return parse_status(run([greenroom(), "status", run_dir.absolute(), "--json"]))


def parse_status(text: str) -> Status:
    """A remote shell may print lines of its own first."""
    try:
        return dict(json.loads(text.strip().rpartition("\n")[2]))
    except (ValueError, TypeError) as error:
        raise ClusterError(f"the learner's status is not JSON: {text[:200]!r}") from error
