"""Observations and actions, between an environment's nested form and a policy's named leaves."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

Array = Any

_AS_GOOD_AS_INFINITE = 1e30


def _bounds(entry: dict[str, Any], dtype: Any) -> list[Array]:
    return [
        np.array([unbounded if x is None else x for x in entry.get(key, [])], dtype)
        for key, unbounded in (("low", -np.inf), ("high", np.inf))
    ]


class Native:
    """A leaf of the action as the environment has it, where no column has its dtype or shape."""

    def __init__(self, entry: dict[str, Any]) -> None:
        self.dtype, self.shape = np.dtype(entry["dtype"]), tuple(entry["shape"])
        self.low, self.high = _bounds(entry, np.float64)

    def convert(self, actions: Array) -> Array:
        if self.low.size:
            flat = actions.reshape(len(actions), -1).astype(np.float64)
            actions = (flat if self.dtype.kind == "f" else np.rint(flat)).clip(self.low, self.high)
        return actions.astype(self.dtype).reshape(-1, *self.shape)


class Leaf:
    """One entry of a policy file's `spaces`. A discrete one has `counts` and `starts`."""

    def __init__(self, entry: dict[str, Any]) -> None:
        self.name: str = entry["name"]
        self.kind: str = entry["kind"]
        self.dtype = np.dtype(entry.get("dtype", np.int64))
        self.counts: list[int] = [entry["count"]] if "count" in entry else entry.get("counts", [])
        self.starts = np.array(entry.get("starts", entry.get("start", 0)))
        self.shape: tuple[int, ...] = tuple(entry.get("shape", self.starts.shape))
        self.low, self.high = _bounds(entry, np.float32)
        self.native = Native(entry["native"]) if "native" in entry else None

    def batch_size(self, value: Array) -> int | None:
        """None for a single value. A MultiDiscrete may have any shape: its own is not kept."""
        if self.kind == "multi_discrete":
            if value.ndim > 1 and math.prod(value.shape[1:]) == len(self.counts):
                return len(value)
            if value.size == len(self.counts):
                return None
        elif value.shape == self.shape:
            return None
        elif value.shape[1:] == self.shape:
            return len(value)
        raise ValueError(
            f"'{self.name}' has shape {value.shape}, and the policy takes {self.shape}"
        )

    def batched(self, value: Array, size: int) -> Array:
        if value.size != size * math.prod(self.shape):
            raise ValueError(f"'{self.name}' has shape {value.shape}, unlike a batch of {size}")
        if value.dtype.kind == "f" and not np.isfinite(value).all():
            raise ValueError(f"'{self.name}' holds a NaN or an infinity")
        rows = value.astype(self.dtype).reshape(size, *self.shape)
        if self.counts and ((rows < self.starts) | (rows - self.starts >= self.counts)).any():
            raise ValueError(f"'{self.name}' is {value}, which is outside its space")
        return rows

    def to_environment(self, actions: Array) -> Array:
        if self.counts:
            return actions + self.starts
        bounded = (self.low > -_AS_GOOD_AS_INFINITE) & (self.high < _AS_GOOD_AS_INFINITE)
        low, high = np.where(bounded, self.low, -1), np.where(bounded, self.high, 1)
        stretched = ((low + high) / 2 + (high - low) / 2 * actions).clip(self.low, self.high)
        return stretched.astype(np.float32).reshape(-1, *self.shape)

    def no_action(self) -> Array:
        """What this leaf of the previous action shows at an episode's start."""
        if self.counts:
            return (self.starts + self.counts - 1).reshape(self.shape)
        return np.zeros(self.shape, self.dtype)


def named_parts(name: str, value: Any, leaves: Collection[str]) -> dict[str, Any]:
    """Takes dictionaries and tuples apart, as far as the names in `leaves`."""
    if name in leaves or not isinstance(value, (Mapping, tuple, list)):
        return {name: value}
    parts = value.items() if isinstance(value, Mapping) else enumerate(value)
    return {
        inner: leaf
        for key, part in parts
        for inner, leaf in named_parts(f"{name}/{key}", part, leaves).items()
    }


def nested(name: str, values: Mapping[str, Any]) -> Any:
    """The reverse. Parts that are called 0, 1, 2 and so on make a tuple."""
    if name in values:
        return values[name]
    prefix = name + "/"
    keys = dict.fromkeys(n[len(prefix) :].partition("/")[0] for n in values if n.startswith(prefix))
    parts = {key: nested(prefix + key, values) for key in keys}
    return tuple(parts.values()) if list(parts) == [str(i) for i in range(len(parts))] else parts


def fitted(name: str, values: Mapping[str, Any], space: Any, batch: Sequence[int]) -> Any:
    """As `nested`, in the very shapes and dtypes of a Gymnasium space."""
    parts = getattr(space, "spaces", None)
    if isinstance(parts, Mapping):
        return {key: fitted(f"{name}/{key}", values, part, batch) for key, part in parts.items()}
    if parts is not None:
        return tuple(fitted(f"{name}/{i}", values, part, batch) for i, part in enumerate(parts))
    if name not in values:
        raise ValueError(f"the policy has no '{name}', only {', '.join(values)}")
    value = values[name] if np.issubdtype(space.dtype, np.floating) else np.rint(values[name])
    value = np.reshape(value, (*batch, *space.shape))
    if hasattr(space, "low"):  # The file has the bounds as float32, which may lie just outside.
        value = value.astype(np.float64).clip(space.low, space.high)
    return np.asarray(value).astype(space.dtype)[()]


def joined_mask(mask: Any, size: int, name: str, actions: Sequence[Leaf]) -> Array:
    """[size, choices], from an array or from a tuple or dictionary of the parts' flags.

    `actions` are the leaves at or under `name`.
    """
    counts = [count for leaf in actions for count in leaf.counts]
    if mask is None:
        return np.ones((size, sum(counts)), bool)
    parts: dict[str, list[Leaf]] = {}
    for leaf in actions:
        if leaf.name != name:
            parts.setdefault(leaf.name[len(name) + 1 :].partition("/")[0], []).append(leaf)
    is_tuple = isinstance(mask, tuple) and not all(map(np.isscalar, mask))
    if is_tuple and len(mask) != len(parts):
        return np.concatenate([joined_mask(part, size, name, []) for part in mask], -1)
    if is_tuple or isinstance(mask, Mapping):
        given = dict(zip(parts, mask)) if is_tuple else {str(key): mask[key] for key in mask}
        if not given.keys() <= parts.keys():
            raise ValueError(f"the mask has the keys {list(given)}, and the action {list(parts)}")
        return np.concatenate(
            [joined_mask(given.get(key), size, f"{name}/{key}", own) for key, own in parts.items()],
            -1,
        )
    flags = np.asarray(mask)
    if flags.size % size:
        raise ValueError(f"a mask of {flags.size} flags does not fit a batch of {size}")
    flags = flags.reshape(size, -1)
    is_binary = not parts and set(counts) == {2} and actions[0].kind == "multi_discrete"
    if is_binary and flags.shape[1] == len(counts) and flags.dtype != bool:
        # As Gymnasium has it, 0 and 1 force that value, and 2 leaves it free.
        return np.stack([flags != 1, flags != 0], -1).reshape(size, -1)
    return flags != 0
