"""Runs other programs."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from .errors import ClusterError, UsageError

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = Path(__file__).resolve().parent / "scripts"
LAST_LINES = 25
LAST_CHARACTERS = 20_000

Words = Sequence[str | Path]


class ProgramError(ClusterError):
    def __init__(self, program: str | Path, status: int, output: str) -> None:
        self.status = status
        self.reason = last_lines(output).removeprefix("error: ") or f"exit status {status}"
        super().__init__(f"{Path(program).name}: {self.reason}")


def say(text: str) -> None:
    """Progress and warnings, which stay out of standard output."""
    sys.stderr.write(text + "\n")


def last_lines(text: str) -> str:
    return "\n".join(text.strip()[-LAST_CHARACTERS:].splitlines()[-LAST_LINES:])


def greenroom() -> Path:
    named = os.environ.get("GREENROOM_BINARY")
    # An install has this script in PREFIX/share/greenroom, and no tests.
    installed = ROOT.match("share/greenroom") and not (ROOT / "tests").exists()
    home = ROOT.parents[1] if installed else ROOT / "build"
    found = shutil.which(named or home / "bin/greenroom")
    if not found and not named:
        found = shutil.which("greenroom")
    if not found:
        raise UsageError(
            f"GREENROOM_BINARY is {named}, which is not a program"
            if named
            else "greenroom is not built; run ./run build, or set GREENROOM_BINARY"
        )
    return Path(found).resolve()


def need(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            raise ClusterError(f"{program} is needed, and is not on PATH")


def run(
    words: Words,
    feed: Callable[[IO[bytes]], object] | None = None,
    into: IO[bytes] | None = None,
    seconds: float | None = None,
    cwd: str | None = None,
) -> str:
    """Returns what it prints, unless that goes `into` a file. `feed` writes its input."""
    need(str(words[0]))
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        source = subprocess.PIPE if feed else subprocess.DEVNULL
        process = subprocess.Popen(
            words, stdin=source, stdout=into or output, stderr=errors, cwd=cwd
        )
        try:
            if feed and process.stdin:
                # A program that stops reading says why itself.
                with suppress(BrokenPipeError), process.stdin:
                    feed(process.stdin)
            status = process.wait(seconds)
        finally:
            process.terminate()
        output.seek(0)
        errors.seek(0)
        printed = output.read().decode(errors="replace")
        if status != 0:
            raise ProgramError(words[0], status, errors.read().decode(errors="replace") or printed)
        return printed


def show(words: Words, cwd: str | None = None) -> None:
    """Runs a program on the user's terminal."""
    need(str(words[0]))
    sys.stdout.flush()
    if status := subprocess.run(words, stdin=subprocess.DEVNULL, cwd=cwd).returncode:
        raise ProgramError(words[0], status, "")
