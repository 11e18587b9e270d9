"""Gymnasium's spaces as Greenroom's lists of leaves."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from ..channel import SetupError

MASK = "obs/action_mask"


def describe_bounds(bounds: Any, dtype: Any = np.float32) -> list[float | None]:
    """JSON has no infinity, so an open bound is None."""
    with np.errstate(over="ignore"):
        flat = np.asarray(bounds).astype(dtype).ravel()
    if (flat == flat[:1]).all():
        flat = flat[:1]
    return [bound if math.isfinite(bound) else None for bound in flat.tolist()]


def leaves(name: str, space: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[str, Any, Any]]:
    """Yields each leaf's column name, the keys and indices that lead to it, and its space."""
    if isinstance(space, gymnasium.spaces.Dict):
        for key, part in space.spaces.items():
            yield from leaves(f"{name}/{key}", part, (*path, key))
    elif isinstance(space, gymnasium.spaces.Tuple):
        for index, part in enumerate(space.spaces):
            yield from leaves(f"{name}/{index}", part, (*path, index))
    else:
        yield name, path, space


def starts_of(space: Any) -> Any:
    """An older Gymnasium's MultiDiscrete has none."""
    return np.broadcast_to(getattr(space, "start", 0), space.shape)


def describe_leaf(name: str, space: Any) -> dict[str, Any]:
    spaces = gymnasium.spaces
    observed = name.startswith("obs")
    if isinstance(space, spaces.MultiBinary):
        space = (
            spaces.Box(0, 1, space.shape, np.uint8)
            if observed
            else spaces.MultiDiscrete(np.full(space.shape, 2))
        )
    if isinstance(space, spaces.Discrete):
        return {"name": name, "kind": "discrete", "count": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return {
            "name": name,
            "kind": "multi_discrete",
            "counts": space.nvec.ravel().tolist(),
            "starts": starts_of(space).ravel().tolist(),
        }
    if isinstance(space, spaces.Box):
        return {
            "name": name,
            "kind": "box",
            "dtype": "uint8" if observed and space.dtype == np.uint8 else "float32",
            "shape": [int(size) for size in space.shape],
            "low": describe_bounds(space.low),
            "high": describe_bounds(space.high),
        }
    where = f"has '{name.partition('/')[2]}':" if "/" in name else "is"
    raise SetupError(
        f"its {'observation' if observed else 'action'} space {where} {space}, and only Box, "
        "Discrete, MultiDiscrete, MultiBinary, and Dicts and Tuples of them are supported"
    )


def describe_native(space: Any) -> dict[str, Any]:
    """The key "native", for a leaf of the action whose dtype or shape is not its column's."""
    is_box = isinstance(space, gymnasium.spaces.Box)
    if space.dtype == (np.float32 if is_box else np.int64) and (is_box or len(space.shape) < 2):
        return {}
    dtype = space.dtype.name if space.dtype.itemsize <= 8 else "float64"
    native = {"dtype": dtype, "shape": [int(size) for size in space.shape]}
    for key, inwards in (("low", 1), ("high", -1)) if is_box else ():
        exact = getattr(space, key).astype(np.longdouble)
        near = exact.astype(np.float64)  # Which the largest int64, for one, is not.
        inside = np.where(
            near * inwards < exact * inwards, np.nextafter(near, inwards * np.inf), near
        )
        native[key] = describe_bounds(inside, np.float64)
    return {"native": native}


def describe_origin(name: str, path: tuple[Any, ...], space: Any) -> dict[str, Any]:
    """The key "origin", for a leaf of the observation whose column omits part of its space."""
    origin: dict[str, Any] = {}
    if list(path) != name.split("/")[1:] and all(isinstance(key, (int, str)) for key in path):
        origin["path"] = path
    if isinstance(space, gymnasium.spaces.MultiBinary):
        origin["dtype"] = "MultiBinary"
    elif isinstance(space, gymnasium.spaces.Box):
        dtype = np.dtype(space.dtype)
        origin |= {} if dtype.kind == "f" or dtype == np.uint8 else {"dtype": dtype.name}
    return {"origin": origin} if origin else {}


def describe_space(root: str, space: Any) -> list[dict[str, Any]]:
    return [
        describe_leaf(name, leaf) | (describe_native(leaf) if root == "action" else {})
        for name, _, leaf in leaves(root, space)
    ]


def choice_counts(action_space: Any) -> list[int]:
    """For each discrete element of the action. A mask has a flag for each choice of each."""
    return [
        count
        for leaf in describe_space("action", action_space)
        for count in ([leaf["count"]] if "count" in leaf else leaf.get("counts", []))
    ]


def observed_leaves(space: Any) -> list[tuple[str, Any, Any]]:
    """All but a mask's."""
    return [leaf for leaf in leaves("obs", space) if not (leaf[0] + "/").startswith(MASK + "/")]


def describe(observation_space: Any, action_space: Any, masked: bool = False) -> dict[str, Any]:
    observed = [
        describe_leaf(name, leaf) | describe_origin(name, path, leaf)
        for name, path, leaf in observed_leaves(observation_space)
    ]
    if masked:
        flags = gymnasium.spaces.MultiBinary(sum(choice_counts(action_space)))
        observed.append(describe_leaf(MASK, flags))
    return {"observations": observed, "actions": describe_space("action", action_space)}
