"""Turns Python values into a config's."""

from __future__ import annotations

import json
import math
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .errors import ConfigError
from .pickling import importable_name, name_environment, name_factory
from .worker.datasets import episodes
from .worker.tags import tag

_ARGUMENTS = (
    "env_args.",
    "reset_options.",
    "curriculum.reset_options.",
    "eval.env_args.",
    "eval.reset_options.",
    "network.encoder_args.",
)


class Settings:
    """For one command, in a `with` block. Pickled code and lists of episodes lie in `folder`."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="greenroom-")
        self.folder = Path(self._scratch.name)

    def __enter__(self) -> Settings:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def to_yaml(self, value: Any, key: str = "") -> str:
        try:
            return json.dumps(self._tagged(value, key), ensure_ascii=False, allow_nan=False)
        except ConfigError:
            raise
        except (RecursionError, TypeError, ValueError) as error:
            raise ConfigError(f"a config cannot hold {value!r}: {error}") from None

    def overrides(self, settings: Mapping[str, Any]) -> list[str]:
        """With the flag that finds all that lies in the folder so far."""
        words = [f"{key}={self.to_yaml(value, key)}" for key, value in settings.items()]
        return words + [f"--pickles={self.folder}"] * any(
            file.suffix in (".pickle", ".npz") for file in self.folder.iterdir()
        )

    def _plain(self, value: Any, key: str) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if callable(value) and (key == "env" or key.startswith("network.encoder")):
            return name_factory(value, self.folder)
        if callable(value) and (name := importable_name(value)):
            return name
        if hasattr(value, "tolist"):  # From numpy.
            return value.tolist()
        advice = "; bind it to env with functools.partial" * key.startswith("env_args.")
        raise ConfigError(f"a config cannot hold {value!r}{advice}")

    def _name_episodes(self, given: Any) -> str:
        storage = getattr(given, "storage", None)
        if storage is not None and len(given) == storage.total_episodes:  # All of a MinariDataset.
            return str(storage.data_path)
        try:
            return episodes.save([given] if isinstance(given, Mapping) else given, self.folder)
        except (TypeError, ValueError) as error:
            raise ConfigError(f"demonstrations: {error}") from None

    def _tagged(self, value: Any, key: str) -> Any:
        """`value`, which stands at a config's dotted `key`, as JSON can hold it."""
        if key == "demonstrations" and not (value is None or isinstance(value, (str, os.PathLike))):
            return self._name_episodes(value)
        within_argument = key.startswith(_ARGUMENTS)
        if isinstance(value, Mapping):
            parts = {}
            for name, part in value.items():
                plain = name.item() if hasattr(name, "item") else name  # From numpy.
                if within_argument and plain is None:
                    raise ConfigError(f"{key} cannot have None as a key")
                text = tag(plain) if within_argument and isinstance(plain, (int, float)) else plain
                parts[text] = self._tagged(part, f"{key}.{name}" if key else str(name))
            return parts
        if isinstance(value, (list, tuple)):
            return [self._tagged(part, key) for part in value]
        if isinstance(value, float) and within_argument and not math.isfinite(value):
            return tag(value)
        if isinstance(value, str) and key == "env":
            return name_environment(value, self.folder)
        if value is None or isinstance(value, (str, int, float)):
            return value
        return self._tagged(self._plain(value, key), key)
