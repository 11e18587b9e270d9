"""Checks a recorded episode, and turns it into rows as common/data/chunk.h describes them."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from ..channel import SetupError
from .episodes import MASK, Episode
from .spaces import Entry, bounds_of, dtype_of, shape_of

_REWARDS = {"name": "rewards", "kind": "box", "dtype": "float32"}
_TERMINATIONS = {"name": "terminations", "kind": "box", "dtype": "uint8"}
_ROUNDING = 1e-5  # How far past its bounds an action may lie, as a share of them.


def _find(episode: Episode, name: str) -> Any:
    """A list of tuples has come apart, and goes together again if one leaf was meant."""
    names = (f"{name}/{i}" for i in itertools.count())
    parts = [episode[part] for part in itertools.takewhile(episode.__contains__, names)]
    if name not in episode and not parts:
        raise SetupError(f"it has no numbers for '{name}', only {', '.join(episode) or 'nothing'}")
    return episode[name] if name in episode else np.stack(parts, 1)


def _refuse_any(wrong: Any, values: Any, name: str, fault: str) -> None:
    if wrong.any():
        place = tuple(np.argwhere(wrong)[0])
        raise SetupError(f"at step {place[0]}, '{name}' holds {values[place]}, which {fault}")


def _column(entry: Entry, values: Any, rows: int) -> Any:
    name, shape, dtype = entry["name"], shape_of(entry), dtype_of(entry)
    if values.shape[:1] != (rows,):
        count = len(values) if values.ndim else 1
        hint = ", with the last observation" * name.startswith("obs")
        raise SetupError(f"'{name}' has {count} entries, and should have {rows}{hint}")
    any_shape = entry["kind"] != "box" or math.prod(shape) == 1 or name == MASK
    if values.shape[1:] != shape and not (any_shape and values.size == rows * math.prod(shape)):
        raise SetupError(f"'{name}' has the shape {values.shape[1:]}, and its space has {shape}")
    values = values.reshape(rows, *shape)
    with np.errstate(over="ignore", invalid="ignore"):
        column = values.astype(dtype)
    if dtype.kind == "f":
        _refuse_any(~np.isfinite(column), values, name, "is not a finite float32")
    elif values.dtype != dtype:
        _refuse_any(column != values, values, name, "its space cannot")
    if entry["kind"] != "box" or name.startswith("action"):
        low, high = bounds_of(entry)
        slack = _ROUNDING * np.maximum(1, np.abs(column)) * (entry["kind"] == "box")
        outside = (column < low - slack) | (column > high + slack)
        _refuse_any(outside, values, name, "is outside its space")
    return column


def _check_allowed(rows: Episode, actions: list[Entry]) -> None:
    first = 0
    for entry in (entry for entry in actions if entry["kind"] != "box"):
        taken = rows[entry["name"]].reshape(len(rows[MASK]) - 1, -1)
        counts = np.array(entry.get("counts") or [entry["count"]])
        flags = taken - bounds_of(entry)[0].astype(np.int64) + first + counts.cumsum() - counts
        masked = np.take_along_axis(rows[MASK][:-1], flags, 1) == 0
        _refuse_any(masked, taken, entry["name"], "its action mask does not allow")
        first += counts.sum()


def _filled_in(episode: Episode, observations: list[Entry], steps: int) -> Episode:
    """With stand-ins for what cloning has no use for."""
    filled = {name: np.zeros(steps) for name in ("rewards", "terminations")} | episode
    for name, values in episode.items():
        if name.startswith("obs") and values.shape[:1] == (steps,):
            filled[name] = np.concatenate([values, values[-1:]])
    for entry in observations:
        if entry["name"] == MASK and not any(name.startswith(MASK) for name in episode):
            filled[MASK] = np.ones((steps + 1, *shape_of(entry)), np.uint8)
    return filled


def rows_of(episode: Episode, spaces: dict[str, list[Entry]], clones: bool) -> Episode:
    """An episode that has not terminated counts as cut by a time limit."""
    observations, actions = spaces["observations"], spaces["actions"]
    steps = len(np.atleast_1d(_find(episode, actions[0]["name"])))
    if steps == 0:
        raise SetupError("it has no steps")
    if clones:
        episode = _filled_in(episode, observations, steps)
    rows = {}
    for entry in [*observations, *actions, _REWARDS, _TERMINATIONS]:
        name = entry["name"]
        if name == MASK and not any(other.startswith(MASK) for other in episode):
            raise SetupError(
                "it has no action_mask, in its observations or its infos, and the environment has "
                "one; record it, or set action_masks: false"
            )
        values = _find(episode, name)
        values = values != 0 if name in (MASK, "terminations") else values
        rows[name] = _column(entry, values, steps + name.startswith("obs"))
    if MASK in rows:
        _check_allowed(rows, actions)
    if (early := np.flatnonzero(rows["terminations"][:-1])).size:
        raise SetupError(f"it terminates at step {early[0]}, and goes on for {steps} steps")
    rows["reward"], rows["terminated"] = rows.pop("rewards"), rows.pop("terminations")
    rows["valid"] = np.ones(steps, np.uint8)
    return {
        name: column if len(column) > steps else np.concatenate([column, np.zeros_like(column[:1])])
        for name, column in rows.items()
    }
