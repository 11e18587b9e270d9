"""The arrays that a worker shares with Greenroom, and how values get in and out of them."""

from __future__ import annotations

import math
import mmap
import random
from collections.abc import Mapping
from typing import Any, Callable

import gymnasium
import numpy as np

from .channel import MEMORY
from .inspection.spaces import observed_leaves, starts_of
from .tags import untagged

STEP, RESET, IDLE = 0, 1, 2  # The values of "move".

Arrays = dict[str, Any]  # By name, each with a row for each environment.


def map_arrays(layout: dict[str, Any]) -> Arrays:
    memory = mmap.mmap(MEMORY, 0)
    return {
        name: np.ndarray(entry["shape"], entry["dtype"], memory, entry["offset"])
        for name, entry in layout.items()
    }


def scalar(value: Any) -> float:
    """Reads a number, a numpy scalar or a one-element array."""
    if isinstance(value, (float, int, np.generic)):
        return float(value)
    return float(np.asarray(value).item())


def info_number(info: Any, name: str, member: int | None = None) -> float:
    """NaN if it is absent. A dotted name reaches into dictionaries, unless it is itself a key.

    A vector's info has an entry for each `member`, and marks those that gave `name` in `_name`.
    """
    if not isinstance(info, Mapping):
        return math.nan
    if name not in info:
        outer, dot, inner = name.partition(".")
        return info_number(info.get(outer), inner, member) if dot else math.nan
    value = info[name]
    if member is not None:
        value = value[member] if f"_{name}" not in info or info[f"_{name}"][member] else None
    return math.nan if value is None else scalar(value)


def add_info(sums: Any, names: list[str], info: Any, member: int | None = None) -> None:
    """A sum is NaN until some info has its name."""
    for k, name in enumerate(names):
        if not math.isnan(number := info_number(info, name, member)):
            sums[k] = number if math.isnan(sums[k]) else sums[k] + number


def reset_keywords(request: dict[str, Any]) -> dict[str, Any]:
    """Each reset gets its own copy. With no options, it need not take any."""
    return {"options": untagged(options)} if (options := request["reset_options"]) else {}


def seed_globals(seed: int) -> None:
    """Older simulators draw from these."""
    random.seed(seed)
    np.random.seed(seed)


def action_reader(name: str, space: Any, arrays: Arrays) -> Callable[[Any], Any]:
    """Of an index or a slice. Gives an action that is the caller's own, in its space's form."""
    if isinstance(space, gymnasium.spaces.Dict):
        named = {key: action_reader(f"{name}/{key}", space[key], arrays) for key in space.spaces}
        return lambda i: {key: read(i) for key, read in named.items()}
    if isinstance(space, gymnasium.spaces.Tuple):
        parts = [action_reader(f"{name}/{n}", part, arrays) for n, part in enumerate(space.spaces)]
        return lambda i: tuple(read(i) for read in parts)
    array, dtype = arrays[name].reshape(-1, *space.shape), space.dtype
    if isinstance(space, gymnasium.spaces.Discrete):
        return lambda i: array.item(i) if type(i) is int else array[i].astype(dtype)
    if not isinstance(space, gymnasium.spaces.Box) or dtype == array.dtype:
        return lambda i: array[i, ...].astype(dtype)
    # The bounds were rounded to float32, and so may lie just outside the space's own.
    whole = np.asarray if np.issubdtype(dtype, np.floating) else np.rint
    return lambda i: np.array(whole(array[i].astype(np.float64)).clip(space.low, space.high), dtype)


class ObservationLeaf:
    """Checks one leaf of observations, and puts it in its column."""

    def __init__(self, path: tuple[Any, ...], space: Any, array: Any) -> None:
        self.path, self.space, self.shape = path, space, space.shape
        self.rows = array.reshape(-1, *space.shape)
        self.what = "the observation" + "".join(f"[{key!r}]" for key in path)
        self.whole = array.dtype.kind != "f"
        self.range: Any = None  # A discrete leaf's first value, and one past its last.
        if isinstance(space, gymnasium.spaces.Discrete):
            self.range = int(space.start), int(space.start) + int(space.n)
        elif isinstance(space, gymnasium.spaces.MultiDiscrete):
            self.range = starts_of(space), starts_of(space) + np.asarray(space.nvec)

    def write(self, i: int, observation: Any) -> None:
        value = self._find(observation) if self.path else observation
        if type(value) is not np.ndarray or value.shape != self.shape:
            value = self._reshape(value, self.shape)
        if self.range is not None:
            self._check_range(value)
        if self.whole and value.dtype != self.rows.dtype:
            self._check_fits(value)
        self.rows[i] = value

    def write_batch(self, rows: Any, observations: Any, size: int, picks: Any) -> None:
        """Of a vector's `size` observations, puts those at `picks` in `rows`."""
        values = self._reshape(self._find(observations), (size, *self.shape))[picks]
        if self.range is not None:
            self._check_range(values)
        if self.whole and values.dtype != self.rows.dtype:
            self._check_fits(values)
        self.rows[rows] = values

    def _find(self, observation: Any) -> Any:
        try:
            for key in self.path:
                observation = observation[key]
        except (LookupError, TypeError):
            raise ValueError(f"{self.what} is missing") from None
        return observation

    def _reshape(self, value: Any, shape: tuple[int, ...]) -> Any:
        """A single number may come in any shape."""
        array = np.asarray(value)
        if array.shape != shape and (array.size != math.prod(shape) or math.prod(self.shape) > 1):
            raise ValueError(f"{self.what} has shape {array.shape}, but its space has {shape}")
        return array.reshape(shape)

    def _check_fits(self, value: Any) -> None:
        """Putting it in its column would wrap a number that is too large, or cut a fraction."""
        with np.errstate(invalid="ignore"):
            changed = value[value.astype(self.rows.dtype) != value]
        if changed.size:
            raise ValueError(f"{self.what} holds {changed[0]}, which {self.space} cannot")

    def _check_range(self, value: Any) -> None:
        first, end = self.range
        if self.shape == () == value.shape:
            inside = first <= value.item() < end
        else:
            inside = ((first <= value) & (value < end)).all()
        if not inside:
            raise ValueError(f"{self.what} {value} is not in {self.space}")


def observation_leaves(space: Any, arrays: Arrays) -> list[ObservationLeaf]:
    return [
        ObservationLeaf(path, leaf, arrays[name]) for name, path, leaf in observed_leaves(space)
    ]
