"""Watching a run while it goes on."""

import contextlib
import http.client
import json
import os
import re
import subprocess
import tempfile
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import GREENROOM


class LiveRun:
    """A `greenroom train` in the background, in a scratch folder."""

    def __init__(self, config: Path, *arguments: str) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name) / "run"
        self.log = Path(self.scratch.name) / "output"
        with self.log.open("w") as log:
            command = [str(GREENROOM), "train", str(config), f"run_dir={self.folder}", *arguments]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def __enter__(self) -> "LiveRun":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()
        self.scratch.cleanup()

    def status(self) -> dict[str, Any]:
        """Empty while the learner does not answer."""
        if self.process.poll() is not None:
            raise RuntimeError(f"the run has ended:\n{self.log.read_text()}")
        try:
            url = (self.folder / "dashboard.url").read_text().strip()
            status: dict[str, Any] = json.loads(fetch(f"{url}/api/runs"))["runs"][0]["status"]
        except (OSError, ValueError, KeyError, http.client.HTTPException):
            return {}
        return status

    def wait_until(
        self, condition: Callable[[dict[str, Any]], object], seconds: float = 300
    ) -> dict[str, Any]:
        deadline = time.monotonic() + seconds
        while not ((status := self.status()) and condition(status)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the run is stuck at {status}:\n{self.log.read_text()}")
            time.sleep(0.1)
        return status

    def children(self) -> list[int]:
        pid = self.process.pid
        return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def signal(self, pid: int, number: int) -> None:
        """Does nothing if the process is no longer this run's."""
        if pid in self.children():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)


def fetch(url: str, seconds: float = 2) -> str:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=seconds) as response:
        return str(response.read().decode())


def scrape(url: str) -> dict[str, float]:
    """Each metric by its name with no prefix, summed over its labels."""
    totals: dict[str, float] = defaultdict(float)
    for name, value in re.findall(r"^greenroom_(\w+).* (\S+)$", fetch(url, 30), re.MULTILINE):
        totals[name] += float(value)
    return totals


def of_role(status: dict[str, Any], role: str) -> list[dict[str, Any]]:
    return [process for process in status["processes"] if process["role"] == role]
