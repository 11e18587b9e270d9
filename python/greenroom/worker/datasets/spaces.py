"""Greenroom's lists of leaves as Gymnasium's spaces: the reverse of inspection/spaces.py."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces

Entry = dict[str, Any]


def shape_of(entry: Entry) -> tuple[int, ...]:
    """Of one row of its column."""
    return (len(entry["counts"]),) if "counts" in entry else tuple(entry.get("shape", ()))


def dtype_of(entry: Entry) -> Any:
    return np.dtype(entry.get("dtype", np.int64))


def bounds_of(entry: Entry) -> list[Any]:
    """The least and the most of each element, in float64. `entry` may be a box's "native"."""
    if "count" in entry or "counts" in entry:
        first = np.array(entry.get("starts", entry.get("start")), np.float64)
        return [first, first + np.array(entry.get("counts", entry.get("count"))) - 1]
    shape = shape_of(entry)
    flat = (
        np.array([unbounded if bound is None else bound for bound in entry[key]], np.float64)
        for key, unbounded in (("low", -np.inf), ("high", np.inf))
    )
    return [np.full(shape, side[0]) if len(side) == 1 else side.reshape(shape) for side in flat]


def _leaf(entry: Entry) -> Any:
    native = entry.get("native", {})
    dtype, shape = dtype_of(native or entry), tuple(native.get("shape", shape_of(entry)))
    if entry["kind"] == "discrete":
        return spaces.Discrete(entry["count"], start=entry["start"])
    if entry["kind"] == "box":
        if entry.get("origin", {}).get("dtype") == "MultiBinary":
            return spaces.MultiBinary(shape)
        low, high = (side.astype(dtype) for side in bounds_of(native or entry))
        return spaces.Box(low, high, shape, dtype)
    counts, starts = (np.reshape(entry[key], shape) for key in ("counts", "starts"))
    if dtype == np.int8 and (counts == 2).all() and not starts.any():
        return spaces.MultiBinary(shape)
    return spaces.MultiDiscrete(counts, dtype, start=starts)


def nested(name: str, leaves: dict[str, Any], as_dict: Any = dict, as_tuple: Any = tuple) -> Any:
    """Puts `leaves` together by their names. Parts that are called 0, 1, 2... make a tuple."""
    if name in leaves:
        return leaves[name]
    inner = (leaf.removeprefix(f"{name}/") for leaf in leaves if leaf.startswith(f"{name}/"))
    keys = list(dict.fromkeys(rest.partition("/")[0] for rest in inner))
    parts = [nested(f"{name}/{key}", leaves, as_dict, as_tuple) for key in keys]
    numbered = keys == [str(i) for i in range(len(keys))]
    return as_tuple(parts) if numbered else as_dict(list(zip(keys, parts)))


def space_of(root: str, entries: list[Entry]) -> Any:
    leaves = {entry["name"]: _leaf(entry) for entry in entries}
    return nested(root, leaves, spaces.Dict, spaces.Tuple)
