"""A run folder, live or finished."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from . import plotting, program
from .errors import ConfigError, GreenroomError
from .policy import Policy, load_policy
from .program import PathLike
from .settings import Settings
from .worker.tags import untagged


class Run:
    """Each property reads the folder afresh."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).absolute()
        if not (self.path / "run.json").is_file():
            raise ConfigError(f"{path} is not a run folder")

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def summary(self) -> dict[str, Any]:
        """The counts, `mean_return` and `stop_reason`, as of the last time that it stopped."""
        try:
            summary: dict[str, Any] = json.loads((self.path / "summary.json").read_bytes())
        except FileNotFoundError:
            raise GreenroomError(f"{self.path} has no summary until its run has stopped") from None
        return summary

    @property
    def metrics(self) -> list[dict[str, Any]]:
        """One dictionary for each report, as `pandas.DataFrame` takes them."""
        return self.metrics_after(0)[0]

    def metrics_after(self, offset: int) -> tuple[list[dict[str, Any]], int]:
        """The reports past byte `offset` of metrics.jsonl, and the offset to go on from."""
        try:
            with (self.path / "metrics.jsonl").open("rb") as file:
                file.seek(offset)
                whole, end, _ = file.read().rpartition(b"\n")
        except FileNotFoundError:
            return [], offset
        reports = []
        for line in whole.splitlines():
            try:
                reports.append(json.loads(line))
            except ValueError:
                continue  # A crash cut it short.
        return reports, offset + len(whole + end)

    @property
    def config(self) -> dict[str, Any]:
        """With every default filled in."""
        return dict(untagged(program.ask("check", self.path / "config.yaml", "--config-only")))

    def status(self) -> dict[str, Any]:
        return program.ask("status", self.path)

    def set(self, **settings: Any) -> dict[str, Any]:
        """Changes keys of a run that is training. Returns the new values, by their dotted keys."""
        with Settings() as writer:
            return dict(untagged(program.ask("set", self.path, *writer.overrides(settings))))

    def plot(self, *keys: str) -> list[Any]:
        """Draws those metrics, or else returns and `log_info`, and returns Matplotlib's axes."""
        return plotting.plot(self.metrics, keys)

    def policy(self, checkpoint: str | int = "latest", **options: Any) -> Policy:
        """`options` are those of `load_policy`."""
        return load_policy(self.path, checkpoint=checkpoint, **options)

    def evaluate(
        self,
        episodes: int = 10,
        *,
        seed: int = 0,
        checkpoint: str | int = "latest",
        video: PathLike | None = None,
        against: PathLike | None = None,
        record: str | None = None,
        trust_code: bool = False,
        **settings: Any,
    ) -> dict[str, Any]:
        """What `greenroom eval --json` prints: `mean_return`, `returns` and more."""
        flags = [f"--episodes={episodes}", f"--seed={seed}", f"--checkpoint={checkpoint}"]
        flags += ["--trust-code"] * trust_code
        if video is not None:
            flags += ["--video", program.as_argument(video)]
        if record is not None:
            flags.append(f"--record={record}")
        if against is not None:
            flags.append(f"--against={os.fspath(against)}")
        with Settings() as writer:
            return program.ask("eval", self.path, *writer.overrides(settings), *flags)
