"""Runs `greenroom train`, and follows it to its end."""

from __future__ import annotations

import collections
import contextlib
import subprocess
import sys
import threading
from collections.abc import Iterable, Mapping
from typing import IO, Any, Callable

from . import program
from .errors import GreenroomError
from .notebook import LiveView, in_notebook
from .program import PathLike, Program
from .run import Run
from .settings import Settings

OnReport = Callable[[dict[str, Any]], object]

_SECONDS_BETWEEN_LOOKS = 0.05
_ERROR_LINES = 1000


def train(
    config: PathLike | Mapping[str, Any] | None = None,
    *,
    inline: bool = False,
    quiet: bool = False,
    on_report: OnReport | None = None,
    **settings: Any,
) -> Run:
    """Trains until a `stop` limit, and returns the run.

    `config` is a YAML file, a shipped config's name or a dictionary, and `settings` override it. A
    section is a dictionary, as in `ppo={"gamma": 0.9}`. `env` may also be anything to call, as
    may the `encoder` of `network`, or an ID that this process has registered with Gymnasium.
    `demonstrations` may also be a Minari dataset, or a list of episodes.

    `on_report` gets each line of metrics as it comes. If it returns False or raises, or on Ctrl-C,
    the run saves and stops, and can be resumed.
    """
    with Settings() as writer:
        if config is None or isinstance(config, Mapping):
            file = writer.folder / "config.yaml"
            file.write_text(writer.to_yaml(config or {}), "utf-8")
            config = file
        arguments = [program.as_argument(config), *writer.overrides(settings)]
        return _follow(arguments + ["--inline"] * inline, quiet, on_report, offset=0)


def resume(
    run: Run | PathLike,
    *,
    trust_code: bool = False,
    inline: bool = False,
    quiet: bool = False,
    on_report: OnReport | None = None,
    **settings: Any,
) -> Run:
    """Goes on from a run's last checkpoint.

    `trust_code` runs the code that someone else's run names. The other arguments are `train`'s.
    """
    run = run if isinstance(run, Run) else Run(run)
    with Settings() as writer:
        arguments = ["--resume", str(run.path), *writer.overrides(settings)]
        arguments += ["--trust-code"] * trust_code + ["--inline"] * inline
        return _follow(arguments, quiet, on_report, run.metrics_after(0)[1])


class _Output:
    """Reads a training process's two streams, so that a notebook can show them too."""

    def __init__(self, process: Program, quiet: bool, has_view: bool) -> None:
        self.errors: collections.deque[str] = collections.deque(maxlen=_ERROR_LINES)
        self._quiet, self._has_view = quiet, has_view
        self._readers = [
            threading.Thread(target=read, args=(stream,), daemon=True)
            for read, stream in ((self._progress, process.stdout), (self._warnings, process.stderr))
        ]
        for reader in self._readers:
            reader.start()

    def wait(self) -> None:
        for reader in self._readers:
            reader.join()

    def _progress(self, lines: Iterable[str]) -> None:
        for line in lines:
            if not (self._has_view and line[:1].isdigit()):  # The view has those counts.
                self._show(line, sys.stdout)

    def _warnings(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.errors.append(line)
            self._show(line, sys.stderr)

    def _show(self, line: str, stream: IO[str]) -> None:
        if not self._quiet:
            with contextlib.suppress(OSError, ValueError):  # The run must still be read.
                print(line, end="", file=stream, flush=True)


def _follow(arguments: list[str], quiet: bool, on_report: OnReport | None, offset: int) -> Run:
    view = LiveView() if in_notebook() and not quiet else None
    with Program(["train", *arguments]) as process:
        output = _Output(process, quiet, view is not None)
        try:
            if on_report is None and view is None:
                process.wait()
            else:
                _report(process, on_report or (lambda _: None), view, offset)
        finally:
            process.terminate()
            process.wait()
            output.wait()
    if process.returncode != 0:
        raise process.failure("".join(output.errors))
    if (folder := process.notice("run")) is None:
        raise GreenroomError("the run was stopped before it began")
    if view is not None:
        view.update(Run(folder), last=True)
    return Run(folder)


def _report(process: Program, on_report: OnReport, view: LiveView | None, offset: int) -> None:
    """Returns when the process has ended, or is to be stopped."""
    while process.returncode is None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_BETWEEN_LOOKS)
        if (folder := process.notice("run")) is not None:
            if view is not None:
                view.update(Run(folder))
            reports, offset = Run(folder).metrics_after(offset)
            for report in reports:
                answer = on_report(report)
                if answer is not None and not answer:
                    return
