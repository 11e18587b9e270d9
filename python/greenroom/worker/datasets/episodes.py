"""An episode as arrays by name, and the file in which a Python caller's episodes travel.

The names are those of a chunk's columns, such as "obs/arm", and Minari's for the outcomes.
"""

from __future__ import annotations

import hashlib
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

Episode = dict[str, Any]

MASK = "obs/action_mask"
PREFIX = "episodes:"  # Begins a config's name for such a file.
_FIELDS = {"observations": "obs", "actions": "action"}
_FIELDS |= {name: name for name in ("rewards", "terminations")}


def _arrays(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Takes Minari's form, with an array for each leaf, or a list with an entry for each step."""
    if isinstance(value, list) and value and isinstance(value[0], Mapping):
        value = {key: [step[key] for step in value] for key in value[0]}
    elif isinstance(value, list) and value and isinstance(value[0], tuple):
        value = tuple(list(part) for part in zip(*value))
    if not isinstance(value, (Mapping, tuple)):
        yield name, np.asarray(value)
        return
    for key, part in value.items() if isinstance(value, Mapping) else enumerate(value):
        yield from _arrays(f"{name}/{key}", part)


def by_name(episode: Any) -> Episode:
    """`episode` has Minari's fields, as keys or as attributes."""
    fields = episode if isinstance(episode, Mapping) else vars(episode)
    arrays: Episode = {}
    for field, name in _FIELDS.items():
        if fields.get(field) is not None:
            arrays.update(_arrays(name, fields[field]))
    infos = fields.get("infos")
    if isinstance(infos, Mapping) and "action_mask" in infos and MASK not in arrays:
        arrays.update(_arrays(MASK, infos["action_mask"]))
    return arrays


def file_name(name: str) -> str:
    return f"episodes_{name.removeprefix(PREFIX)}.npz"


def save(episodes: Iterable[Any], folder: Path) -> str:
    """Returns the name by which a config knows the file."""
    partial, digest = folder / "episodes.partial", hashlib.sha256()
    with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, episode in enumerate(episodes):
            try:
                arrays = by_name(episode)
            except (KeyError, TypeError, ValueError) as error:
                raise ValueError(f"episode {number} is not made of arrays: {error!r}") from None
            if not arrays:
                raise ValueError(f"episode {number} has neither observations nor actions")
            for name, array in arrays.items():
                if array.dtype.kind not in "biuf":  # The reader will miss it, unless it is ignored.
                    continue
                digest.update(f"{number}/{name} {array.dtype}{array.shape}".encode())
                digest.update(array.tobytes())
                with archive.open(f"{number}/{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, array)
    name = PREFIX + digest.hexdigest()[:32]
    partial.rename(folder / file_name(name))
    return name


class Saved:
    """Reads what `save` wrote, an episode at a time. It runs no code of the file's."""

    def __init__(self, file: Path) -> None:
        self.archive = zipfile.ZipFile(file)
        self.members: dict[str, list[str]] = {}
        for member in self.archive.namelist():
            self.members.setdefault(member.partition("/")[0], []).append(member)

    def __len__(self) -> int:
        return len(self.members)

    def __iter__(self) -> Iterator[Episode]:
        for members in self.members.values():
            yield {
                member.partition("/")[2].removesuffix(".npy"): np.load(self.archive.open(member))
                for member in members
            }
