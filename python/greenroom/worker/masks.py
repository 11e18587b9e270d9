"""Where an environment keeps its action mask."""

from __future__ import annotations

import contextlib
from typing import Any, Callable

import gymnasium
import numpy as np

from .channel import SetupError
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
    return lambda: np.array([flatten_mask(mask) for mask in vector.call("action_masks")])


def from_method(env: Any, observation: Any, info: Any) -> Any:
    return _method(env)()


def find_mask(env: Any, observation_space: Any, action_space: Any) -> MaskReader | None:
    """`env` may be a vector. Only a reset can show what an info holds, so that is tried last."""
    has_choices = bool(choice_counts(action_space))
    is_dict = isinstance(observation_space, gymnasium.spaces.Dict)
    if is_dict and "action_mask" in observation_space.spaces:
        if not has_choices:
            raise SetupError(
                f"its observation has an action_mask, but {action_space} has no choices to "
                "mask; set action_masks: false"
            )
        return lambda env, observation, info: observation["action_mask"]
    if not has_choices:
        return None
    if _method(env):
        return from_method
    with contextlib.suppress(Exception):  # The first real reset will report it.
        if "action_mask" in env.reset()[1]:
            return lambda env, observation, info: info.get("action_mask")
    return None


def flatten_mask(mask: Any) -> Any:
    """Gymnasium gives a MultiDiscrete, a Tuple or a Dict a mask for each of its parts."""
    if isinstance(mask, dict):
        mask = [mask[key] for key in sorted(mask)]
    if isinstance(mask, (tuple, list)) and len(mask) > 0 and not np.isscalar(mask[0]):
        return np.concatenate([flatten_mask(part) for part in mask if part is not None])
    return np.ravel(mask)


def write_mask(mask: Any, row: Any, final: bool) -> None:
    """An episode's final observation need not have one."""
    if mask is None and not final:
        raise ValueError("the action mask is missing")
    flags = np.ones_like(row) if mask is None else flatten_mask(mask)
    if flags.size != row.size:
        raise ValueError(f"the action mask has {flags.size} flags for {row.size} choices")
    row[:] = flags != 0
