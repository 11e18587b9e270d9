"""Starts the `greenroom` program, and turns Python values into its arguments."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, Union

from .errors import ConfigError, GreenroomError

PathLike = Union[str, "os.PathLike[str]"]

BAD_USAGE = 2


def find_program() -> list[str]:
    """GREENROOM_BINARY; else this wheel's, or one beside Python, on PATH or in this checkout."""
    if named := os.environ.get("GREENROOM_BINARY"):
        if found := shutil.which(named):
            return [found]
        raise GreenroomError(f"GREENROOM_BINARY names {named}, which is not a program")
    # Wherever pip has put the wheel's scripts, this is what they run.
    wheels = Path(__file__).resolve().parents[1] / "greenroom_programs/command.py"
    if wheels.exists():
        return [sys.executable, str(wheels)]
    checkout = Path(__file__).resolve().parents[2] / "build/bin"
    folders = [os.path.dirname(sys.executable), os.environ.get("PATH", ""), str(checkout)]
    if found := shutil.which("greenroom", path=os.pathsep.join(filter(None, folders))):
        return [found]
    raise GreenroomError(
        "there is no greenroom program on PATH; install it, or set GREENROOM_BINARY"
    )


def _variables() -> dict[str, str]:
    """Makes this interpreter the default `python`, and lets it import what we can."""
    standard = tuple(os.path.join(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix))
    own = [os.path.abspath(folder) for folder in sys.path if not folder.startswith(standard)]
    own = [folder for folder in own if os.path.basename(folder) != "site-packages"]
    more = {"PATH": [os.path.dirname(sys.executable)], "PYTHONPATH": own}
    return os.environ | {
        name: os.pathsep.join(filter(None, [*folders, os.environ.get(name)]))
        for name, folders in more.items()
    }


class Program(subprocess.Popen):  # type: ignore[type-arg]
    """The program at work. cli/program/notices.h describes what it tells us."""

    def __init__(self, arguments: Sequence[PathLike], **options: Any) -> None:
        self._notices: dict[str, str] = {}
        self._socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        weakref.finalize(self, self._socket.close)
        with theirs:
            super().__init__(
                [*find_program(), *arguments],
                env=_variables() | {"GREENROOM_NOTICES": str(theirs.fileno())},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                encoding="utf-8",
                errors="surrogateescape",
                **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
            )
        self._socket.setblocking(False)

    def notice(self, kind: str) -> str | None:
        """The text of the latest one of that kind."""
        with contextlib.suppress(BlockingIOError):
            while packet := self._socket.recv(1 << 18):
                name, _, text = os.fsdecode(packet).partition(" ")
                self._notices[name] = text
        return self._notices.get(kind)

    def failure(self, output: str) -> GreenroomError:
        """Once it has ended. Its `output` is all that one has which ended without a notice."""
        status = self.wait()
        message = (self.notice("error") or output).strip()
        kind = ConfigError if status == BAD_USAGE else GreenroomError
        return kind(message or f"greenroom ended with status {status}")


def _end_of(stream: IO[str] | None) -> str:
    """Reads it all and keeps the last two pieces, as a simulator may print without end."""
    before = last = ""
    while stream and (piece := stream.read(1 << 16)):
        before, last = last, piece
    return before + last


def ask(*arguments: PathLike) -> dict[str, Any]:
    """Runs a command with --json, and returns what it prints."""
    with tempfile.TemporaryFile() as answers:
        with Program([*arguments, "--json"], stdout=answers) as process:
            try:
                errors = _end_of(process.stderr)
                process.wait()
            finally:
                process.terminate()
        answers.seek(0)
        output = answers.read().decode("utf-8", "surrogateescape")
    if process.returncode != 0 or not output:
        raise process.failure(errors)
    answer: dict[str, Any] = json.loads(output)
    return answer


def as_argument(path: PathLike) -> str:
    """A path that cannot be taken for a flag."""
    text = os.fspath(path)
    return os.path.join(".", text) if text.startswith("-") else text
