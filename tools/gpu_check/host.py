"""The installed wheel, and running its programs within a case's time."""

import json
import os
import runpy
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
EXTRAS = "extras"  # Beside the wheel: those that it needs to read demonstrations.
SECONDS_TO_STOP = 10


class CaseError(Exception):
    pass


def require(holds: object, fault: str) -> None:
    if not holds:
        raise CaseError(fault)


@dataclass(frozen=True)
class Host:
    site: Path  # Where the wheel is installed.
    device: str
    cores: int

    def install(self, wheel: Path) -> None:
        """Beside this interpreter's own packages, which are left as they are."""
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps"]
        command += ["--no-cache-dir", "--no-compile", "--disable-pip-version-check"]
        extras = wheel.parent.glob(f"{EXTRAS}/*.whl")
        subprocess.run([*command, f"--target={self.site}", wheel, *extras], check=True)

    def torch_variables(self) -> dict[str, str]:
        """Under which a program finds torch's libraries."""
        chooser = runpy.run_path(str(self.site / "greenroom_programs/learner.py"))
        return dict(chooser["choose_or_exit"]().variables)


@dataclass(frozen=True)
class Trial:
    """One case at work, in a folder of its own."""

    host: Host
    folder: Path
    deadline: float

    @property
    def log(self) -> Path:
        return self.folder / "case.log"

    def run(self, *words: str | Path, variables: dict[str, str] | None = None) -> str:
        """Returns what the command prints, which is also in the log."""
        paths = [str(self.host.site), os.environ.get("PYTHONPATH")]
        variables = {"PYTHONPATH": os.pathsep.join(filter(None, paths))} | (variables or {})
        printed = self.folder / "printed"
        with self.log.open("a") as log, printed.open("w") as output:
            print("$", shlex.join(map(str, words)), file=log, flush=True)
            process = subprocess.Popen(
                words,
                cwd=self.folder,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                start_new_session=True,
            )
            try:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(self.deadline - time.monotonic())
                status = process.poll()
            finally:
                stop(process)
                log.write(text := printed.read_text(errors="replace"))
        require(status is not None, "it ran out of time")
        errors = [
            line for line in self.log.read_text(errors="replace").splitlines() if "error: " in line
        ]
        require(
            status == 0, errors[-1] if errors else f"{Path(words[0]).name} exited with {status}"
        )
        return text

    def greenroom(self, *words: str) -> str:
        return self.run(self.host.site / "bin/greenroom", *words)

    def program(self, name: str, *words: str, **variables: str) -> str:
        path = self.host.site / "greenroom_programs/bin" / name
        return self.run(path, *words, variables=self.host.torch_variables() | variables)

    def summary(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "run/summary.json").read_bytes()))

    def metrics(self) -> list[dict[str, Any]]:
        return [
            json.loads(line)
            for line in (self.folder / "run/metrics.jsonl").read_bytes().splitlines()
        ]

    def logs(self) -> str:
        """The case's own, and the end of each role's."""
        files = [self.log, *sorted(self.folder.glob("run/logs/*.log"))]
        texts = ((file, file.read_text(errors="replace")) for file in files if file.exists())
        return "".join(
            f"--- {file.name}\n{text[-(50_000 if file == self.log else 5000) :]}"
            for file, text in texts
        )


def stop(process: subprocess.Popen[bytes]) -> None:
    """`train` takes its roles with it."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            os.killpg(process.pid, number)
            with suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS_TO_STOP)
