"""Turns a policy's inputs into what a Stable-Baselines3 features extractor sees."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

_LEAST_IMAGE_SIDE = 5


class Leaf:
    """One leaf of the observation. As a column it is [batch, ...], or [batch, frames, ...]."""

    def __init__(self, entry: dict[str, Any], request: dict[str, Any]) -> None:
        self.name: str = entry["name"]
        self.frames: int = request["frame_stack"]
        self.added = self.name in request["added"]
        self.normalized = self.name in request["normalized"]
        origin = entry.get("origin", {})
        self.path: list[str | int] = origin.get("path", self.name.split("/")[1:])
        self.counts: list[int] = entry.get("counts", [entry["count"]] if "count" in entry else [])
        self.channel_axis: int | None = None
        self.space: Any
        if self.counts:
            self.starts = np.array(entry.get("starts", entry.get("start")))
            self.shape: tuple[int, ...] = self.starts.shape
            self.dtype = torch.int64
            self.low, self.high = self.starts, self.starts + np.reshape(self.counts, self.shape) - 1
            alone = not self.shape and self.frames == 1
            all_counts = self.counts * self.frames
            self.space = spaces.Discrete(*all_counts) if alone else spaces.MultiDiscrete(all_counts)
        else:
            self._read_box(entry, origin.get("dtype", entry["dtype"]), request)

    def _read_box(self, entry: dict[str, Any], dtype: str, request: dict[str, Any]) -> None:
        self.shape = tuple(entry["shape"])
        self.dtype = getattr(torch, entry["dtype"])
        self.low, self.high = (
            np.resize([end if bound is None else bound for bound in entry[key]], self.shape)
            for key, end in (("low", -math.inf), ("high", math.inf))
        )
        if dtype == "uint8" and not self.low.any() and (self.high == 255).all():
            self.channel_axis = self._find_channels(request["channels"], request["is_screen"])
        low, high = (
            self._join_frames(torch.tensor(bound).expand(1, self.frames, *self.shape))[0].numpy()
            for bound in (self.low, self.high)
        )
        if dtype == "MultiBinary":
            self.space = spaces.MultiBinary(low.shape[0] if low.ndim == 1 else low.shape)
            return
        if dtype.startswith(("int", "uint")):  # As a float32, the largest has grown past itself.
            limits = np.iinfo(dtype)
            low, high = np.clip([low, high], limits.min, np.nextafter(limits.max + 1.0, 0))
        self.space = spaces.Box(low.astype(dtype), high.astype(dtype), dtype=np.dtype(dtype).type)

    def _find_channels(self, choice: str, is_screen: bool) -> int | None:
        """Of one frame of bytes, if it is an image."""
        if len(self.shape) == 3:
            first = np.argmin(self.shape) == 0 if choice == "auto" else choice == "first"
            return 0 if first else 2
        is_grey = len(self.shape) == 2 and min(self.shape) >= _LEAST_IMAGE_SIDE
        return 0 if is_grey and (is_screen or self.frames > 1) else None

    def _join_frames(self, stacks: torch.Tensor) -> torch.Tensor:
        """Along an image's channels, or else along the last dimension, oldest first."""
        if self.channel_axis is not None:
            planes = stacks.movedim(4, 2) if self.channel_axis == 2 else stacks
            return planes.flatten(1, -3)
        return stacks.movedim(1, -2).flatten(-2) if self.shape else stacks

    @property
    def column_shape(self) -> tuple[int, ...]:
        return (self.frames, *self.shape) if self.frames > 1 else self.shape

    def as_seen(self, column: torch.Tensor) -> torch.Tensor:
        stacks = column if self.frames > 1 else column.unsqueeze(1)
        if not self.counts:
            joined = self._join_frames(stacks).float()
            return joined if self.channel_axis is None else joined / 255
        values = stacks.flatten(1).unbind(1)
        ranges = list(zip(self.starts.ravel().tolist(), self.counts)) * self.frames
        flags = [
            value.unsqueeze(1) == torch.arange(start, start + count)
            for value, (start, count) in zip(values, ranges)
        ]
        return torch.cat(flags, 1).float()

    def sample(self, rows: int, random: np.random.Generator) -> torch.Tensor:
        """Where a side is open it stays near 0, or near the other side."""
        low = np.where(self.low > -1e6, self.low, np.minimum(self.high - 1, 0))
        high = np.where(self.high < 1e6, self.high, np.maximum(low + 1, 1))
        values = low + (high - low) * random.random((rows, *self.column_shape))
        is_whole = self.space.dtype.kind != "f"
        return torch.tensor(np.rint(values) if is_whole else values).to(self.dtype)


def _nested(leaves: list[tuple[list[Any], Any]], make_dict: Any, make_tuple: Any) -> Any:
    """`leaves` has each one's path and value."""
    if not leaves[0][0]:
        return leaves[0][1]
    groups: dict[Any, list[Any]] = {}
    for path, value in leaves:
        groups.setdefault(path[0], []).append((path[1:], value))
    parts = {key: _nested(group, make_dict, make_tuple) for key, group in groups.items()}
    is_tuple = list(parts) == list(range(len(parts)))
    return make_tuple(tuple(parts.values())) if is_tuple else make_dict(list(parts.items()))


class Inputs:
    """The leaves that are not normalised, and then one vector of those that are."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.leaves = [Leaf(entry, request) for entry in request["leaves"]]
        self._raw = [leaf for leaf in self.leaves if not leaf.normalized]
        self._normalized = [leaf for leaf in self.leaves if leaf.normalized]
        own = [(leaf.path, leaf.space) for leaf in self.leaves if not leaf.added]
        self.space = _nested(own, spaces.Dict, spaces.Tuple)

    def sample(self, rows: int, seed: int = 0) -> list[torch.Tensor]:
        random = np.random.default_rng(seed)
        columns = [leaf.sample(rows, random) for leaf in self._raw]
        joined = [leaf.sample(rows, random).reshape(rows, -1) for leaf in self._normalized]
        return columns + ([torch.cat(joined, 1)] if joined else [])

    def as_seen(self, inputs: list[torch.Tensor]) -> tuple[Any, list[torch.Tensor]]:
        """The observation, and as vectors the leaves that Greenroom has added to it."""
        columns = dict(zip(self._raw, inputs))
        if self._normalized:
            sizes = [math.prod(leaf.column_shape) for leaf in self._normalized]
            for leaf, part in zip(self._normalized, inputs[-1].split(sizes, 1)):
                columns[leaf] = part.reshape(-1, *leaf.column_shape)
        seen = [(leaf, leaf.as_seen(columns[leaf])) for leaf in self.leaves]
        own = [(leaf.path, value) for leaf, value in seen if not leaf.added]
        return _nested(own, dict, tuple), [value.flatten(1) for leaf, value in seen if leaf.added]
