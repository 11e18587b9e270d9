"""The calls that differ between Gymnasium's vector environments and EnvPool's."""

from __future__ import annotations

import functools
from typing import Any, Callable

import gymnasium
import numpy as np

from ..channel import SetupError

NEXT_STEP, SAME_STEP, DISABLED = "NextStep", "SameStep", "Disabled"

Seeds = list[Any]  # For each member, an int or None.


def is_pool(env: Any) -> bool:
    return hasattr(type(env), "all_env_ids")


def is_vector(env: Any) -> bool:
    return isinstance(env, gymnasium.vector.VectorEnv) or is_pool(env)


def _pair(result: Any) -> tuple[Any, Any]:
    if not isinstance(result, tuple) or len(result) != 2:
        raise TypeError("reset() must return (observations, info)")
    return result


def _reset_member(reset: Any, keywords: Callable[[], dict[str, Any]], **given: Any) -> Any:
    return reset(**(given | keywords()))


class VectorKind:
    """A `gymnasium.vector.VectorEnv`."""

    resets_with_options = False  # Even when it resets a member by itself.
    keywords: Callable[[], dict[str, Any]] = dict

    def __init__(self, env: Any) -> None:
        self.env, self.size = env, int(env.num_envs)
        self.observation_space = env.single_observation_space
        self.action_space = env.single_action_space
        core = env.unwrapped
        # Members share one `metadata` with all of their class, so the attribute is the surer.
        mode = getattr(core, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
        before_modes = SAME_STEP if gymnasium.__version__.startswith("0.") else NEXT_STEP
        self.mode = getattr(mode, "value", mode) or before_modes
        if self.mode not in (NEXT_STEP, SAME_STEP, DISABLED):
            raise SetupError(f"its autoreset_mode, {mode!r}, is not one of Gymnasium's")
        vector = gymnasium.vector
        self.takes_seed_list = isinstance(core, (vector.SyncVectorEnv, vector.AsyncVectorEnv))
        # Any other may ignore `reset_mask`, and reset all of its members.
        self.resets_some = self.mode == DISABLED or (
            self.takes_seed_list and hasattr(vector, "AutoresetMode")
        )

    def lift_time_limits(self, steps: int) -> None:
        """Sets those of the members' own `TimeLimit`s."""
        if self.takes_seed_list:
            self.env.unwrapped.set_attr("_max_episode_steps", steps)

    def give_options(self, keywords: Callable[[], dict[str, Any]]) -> None:
        """Every reset of a member is to have what `keywords` then returns."""
        core = self.env.unwrapped
        if not (self.resets_some or isinstance(core, gymnasium.vector.SyncVectorEnv)):
            raise SetupError(
                "this vector resets its members by itself, so reset_options would not reach them; "
                "return single environments, or give it the autoreset mode DISABLED"
            )
        self.keywords = keywords
        if isinstance(core, gymnasium.vector.SyncVectorEnv):
            self.resets_with_options = True
            members: list[Any] = core.envs
            for member in members:
                member.reset = functools.partial(_reset_member, member.reset, keywords)

    def needs_our_reset(self) -> bool:
        """Whether a member that has reset itself lacks its options."""
        return not self.resets_with_options and bool(self.keywords())

    def step(self, actions: Any) -> tuple[Any, ...]:
        result = tuple(self.env.step(actions))
        if len(result) != 5:
            raise TypeError(
                "step() must return (observations, rewards, terminated, truncated, info)"
            )
        return result

    def reset_all(self, seeds: Seeds) -> tuple[Any, Any]:
        return _pair(self.env.reset(seed=self._seed(seeds), **self.keywords()))

    def reset_some(self, chosen: Any, seeds: Seeds) -> tuple[Any, Any]:
        """What it returns has a place for every member."""
        options = self.keywords().get("options", {}) | {"reset_mask": chosen.copy()}
        return _pair(self.env.reset(seed=self._seed(seeds), options=options))

    def render(self, i: int) -> Any:
        pictures = self.env.render()
        return None if pictures is None else pictures[i]

    def _seed(self, seeds: Seeds) -> Any:
        first = next((seed for seed in seeds if seed is not None), None)
        return seeds if self.takes_seed_list and first is not None else first


class PoolKind(VectorKind):
    """An EnvPool, which takes a seed only when it is made. `remake` makes it anew, with one."""

    def __init__(self, env: Any, remake: Callable[[int], Any]) -> None:
        self.env, self.size = env, len(env)
        self.remake: Callable[[int], Any] | None = remake
        if env.is_async:
            raise SetupError("an EnvPool must step all its members at once: leave batch_size unset")
        if not hasattr(env, "observation_space"):
            raise SetupError("an EnvPool must have Gymnasium's interface: use make_gymnasium")
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.mode, self.takes_seed_list, self.resets_some = NEXT_STEP, False, True

    def give_options(self, keywords: Callable[[], dict[str, Any]]) -> None:
        raise SetupError("an EnvPool takes no reset_options")

    def reset_all(self, seeds: Seeds) -> tuple[Any, Any]:
        seed = self._seed(seeds)
        if seed is not None and self.remake is not None:
            # It adds each member's index, and the sum must fit 31 bits.
            self.env, self.remake = self.remake(seed % (2**31 - 1 - self.size)), None
        return _pair(self.env.reset())

    def reset_some(self, chosen: Any, seeds: Seeds) -> tuple[Any, Any]:
        def spread(part: Any) -> Any:
            if isinstance(part, dict):
                return {key: spread(value) for key, value in part.items()}
            return part[np.maximum(np.cumsum(chosen) - 1, 0)]

        observations, info = _pair(self.env.reset(np.flatnonzero(chosen).astype(np.int32)))
        return spread(observations), spread(info)

    def render(self, i: int) -> Any:
        return self.env.render(i)[0]
