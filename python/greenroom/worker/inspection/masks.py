"""Where an environment keeps its action mask."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable, Iterator
from typing import Any, Callable

import gymnasium
import numpy as np

from ..channel import SetupError
from .spaces import choice_counts

MaskReader = Callable[[Any, Any, Any], Any]  # Of an environment, its observation and its info.


def _method(env: Any) -> Any:
    while env is not None and not callable(getattr(env, "action_masks", None)):
        if isinstance(env, (gymnasium.vector.SyncVectorEnv, gymnasium.vector.AsyncVectorEnv)):
            return _method_of_members(env)
        env = vars(env).get("env") if hasattr(env, "__dict__") else None
    return None if env is None else env.action_masks


def _method_of_members(vector: Any) -> Any:
    if not hasattr(gymnasium.Env, "has_wrapper_attr"):
        return None
    if not hasattr(vector, "greenroom_has_masks"):
        vector.greenroom_has_masks = all(vector.call("has_wrapper_attr", "action_masks"))
    if not vector.greenroom_has_masks:
        return None
    space = vector.single_action_space
    return lambda: np.array([flatten_mask(mask, space) for mask in vector.call("action_masks")])


def from_method(env: Any, observation: Any, info: Any) -> Any:
    return _method(env)()


def find_mask(
    env: Any, observation_space: Any, action_space: Any, reset_keywords: dict[str, Any]
) -> MaskReader | None:
    """`env` may be a vector. Only a reset can show what an info holds, so that is tried last."""
    reader = _find_reader(env, observation_space, reset_keywords)
    if reader and not choice_counts(action_space):
        raise SetupError(
            f"it gives an action mask, but {action_space} has no choices to mask; "
            "to ignore the mask, set action_masks: false"
        )
    return reader


def _find_reader(env: Any, observation_space: Any, keywords: dict[str, Any]) -> MaskReader | None:
    is_dict = isinstance(observation_space, gymnasium.spaces.Dict)
    if is_dict and "action_mask" in observation_space.spaces:
        return lambda env, observation, info: observation["action_mask"]
    if _method(env):
        return from_method
    with contextlib.suppress(Exception):  # The first real reset will report it.
        if "action_mask" in env.reset(**keywords)[1]:
            return lambda env, observation, info: info.get("action_mask")
    return None


def refuse_late_mask(info: Any) -> None:
    """For an environment in which find_mask found none."""
    if isinstance(info, dict) and "action_mask" in info:
        raise ValueError(
            "its info has an action_mask now, but had none after reset(); give one there too, "
            "or to ignore it, set action_masks: false"
        )


def flatten_mask(mask: Any, space: Any) -> Any:
    """A flag for each choice, in the order of `space`. It takes every form of `space.sample`."""
    spaces = gymnasium.spaces
    if mask is None:
        return np.ones(sum(choice_counts(space)), bool)
    if isinstance(mask, dict):
        keys = list(space.spaces) if isinstance(space, spaces.Dict) else []
        if not all(key in keys for key in mask):
            raise ValueError(f"the action mask has the keys {list(mask)}, unlike {space}")
        return _joined(flatten_mask(mask.get(key), space[key]) for key in keys)
    if isinstance(mask, (tuple, list)) and len(mask) > 0 and not np.isscalar(mask[0]):
        inner = space.spaces if isinstance(space, (spaces.Dict, spaces.Tuple)) else ()
        parts = list(inner.values() if isinstance(inner, dict) else inner)
        if len(parts) == len(mask):
            return _joined(map(flatten_mask, mask, parts))
        return _joined(_flags_in(mask))
    flags = np.ravel(mask)
    if isinstance(space, spaces.MultiBinary) and flags.size == math.prod(space.shape):
        # 0 and 1 force that value, and 2 leaves it free.
        if flags.dtype == bool or not np.isin(flags, (0, 1, 2)).all():
            raise ValueError(f"a mask with one number for each of {space} must hold 0, 1 or 2")
        return np.stack([flags != 1, flags != 0], 1).ravel()
    return flags


def _flags_in(mask: Any) -> Iterator[Any]:
    if isinstance(mask, (tuple, list)):
        for part in mask:
            yield from _flags_in(part)
    elif mask is not None:
        yield np.ravel(mask)


def _joined(parts: Iterable[Any]) -> Any:
    return np.concatenate([part != 0 for part in parts])


def write_mask(mask: Any, space: Any, row: Any, final: bool) -> None:
    """An episode's final observation need not have one."""
    if mask is None and not final:
        raise ValueError("the action mask is missing")
    flags = np.ones_like(row) if mask is None else flatten_mask(mask, space)
    if flags.size != row.size:
        raise ValueError(f"the action mask has {flags.size} flags for {row.size} choices")
    row[:] = flags != 0
