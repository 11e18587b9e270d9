from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from .. import program
from ..program import PathLike
from ..settings import Settings
from .client import ReplayClient


@contextlib.contextmanager
def serve_replay(
    tables: Mapping[str, Mapping[str, Any]],
    *,
    listen: str = "127.0.0.1:0",
    folder: PathLike | None = None,
    credentials: PathLike | None = None,
) -> Iterator[ReplayClient]:
    """Runs `greenroom replay` for the length of a `with` block, and gives a client of it.

    `tables` has each one's options under its name. With a `folder`, they are saved there and
    restored. Other processes can connect to the client's `address`.
    """
    with Settings() as writer:
        config, log = writer.folder / "tables.yaml", writer.folder / "log"
        config.write_text(writer.to_yaml({"tables": tables}), "utf-8")
        arguments: list[PathLike] = ["replay", config, f"--listen={listen}"]
        for flag, path in (("--dir", folder), ("--credentials", credentials)):
            if path is not None:
                arguments += [flag, program.as_argument(path)]
        with log.open("w") as errors, program.Program(arguments, stderr=errors) as process:
            try:
                assert process.stdout is not None
                if not (line := process.stdout.readline()):
                    raise process.failure(log.read_text("utf-8", "replace"))
                with ReplayClient(json.loads(line)["address"], credentials) as client:
                    yield client
            finally:
                process.terminate()
        if process.returncode != 0:  # Its last snapshot may have failed.
            raise process.failure(log.read_text("utf-8", "replace"))
