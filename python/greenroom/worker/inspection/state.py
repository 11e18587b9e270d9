"""Saves and restores one environment exactly, layer by layer."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

import gymnasium
import numpy as np

# What changes in each of Gymnasium's own wrappers and small tasks, besides the random numbers.
ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "TimeLimit": ("_elapsed_steps",),
    "OrderEnforcing": ("_has_reset",),
    "RecordEpisodeStatistics": ("episode_returns", "episode_lengths"),
    "CartPoleEnv": ("state", "steps_beyond_terminated"),
    **dict.fromkeys(
        ["AcrobotEnv", "MountainCarEnv", "Continuous_MountainCarEnv", "PendulumEnv"], ("state",)
    ),
    **dict.fromkeys(["CliffWalkingEnv", "FrozenLakeEnv"], ("s",)),
    **dict.fromkeys(["Wrapper", "PassiveEnvChecker", "ClipAction", "RescaleAction"], ()),
    **dict.fromkeys(["FlattenObservation", "FilterObservation", "DtypeObservation"], ()),
    **dict.fromkeys(["RescaleObservation", "ReshapeObservation", "ClipReward"], ()),
}


class UnreachableError(Exception):
    """Says why an environment's state cannot be saved."""


class Keeper(NamedTuple):
    """Of one part of a state. What `save` returns is pickled at once."""

    save: Callable[[], Any]
    load: Callable[[Any], Any]


def _attributes(layer: Any, names: tuple[str, ...]) -> Keeper:
    def load(values: list[Any]) -> None:
        for name, value in zip(names, values):
            setattr(layer, name, value)

    return Keeper(lambda: [getattr(layer, name, None) for name in names], load)


def _random_numbers(env: Any) -> Keeper:
    def load(state: Any) -> None:
        env.np_random.bit_generator.state = state

    return Keeper(lambda: env.np_random.bit_generator.state, load)


def _physics(env: Any) -> Keeper:
    """MuJoCo's inputs, and the positions that a task reads before it steps.

    Those lag the inputs by a substep, so they cannot be computed again.
    """
    import mujoco

    model, data, inputs = env.model, env.data, mujoco.mjtState.mjSTATE_INTEGRATION
    size = mujoco.mj_stateSize(model, inputs)
    numbers = np.empty(size + 2 * data.xpos.size)
    bodies, masses = numbers[size:].reshape(2, *data.xpos.shape)

    def save() -> bytes:
        mujoco.mj_getState(model, data, numbers[:size], inputs)
        bodies[:], masses[:] = data.xpos, data.xipos
        return numbers.tobytes()

    def load(saved: bytes) -> None:
        numbers[:] = np.frombuffer(saved)
        mujoco.mj_setState(model, data, numbers[:size], inputs)
        data.xpos[:], data.xipos[:] = bodies, masses

    return Keeper(save, load)


def keepers_of(env: Any) -> list[Keeper]:
    """The outermost layer that has `get_state` and `set_state` answers for all inside it."""
    core = getattr(env, "unwrapped", env)
    keepers = [_random_numbers(core)] if isinstance(core, gymnasium.Env) else []
    while True:
        kind = type(env)
        if hasattr(kind, "get_state") and hasattr(kind, "set_state"):
            return [*keepers, Keeper(env.get_state, env.set_state)]
        if kind.__module__.startswith("gymnasium.envs.mujoco.") and hasattr(env, "data"):
            return [*keepers, _physics(env)]
        if not kind.__module__.startswith("gymnasium.") or kind.__name__ not in ATTRIBUTES:
            raise UnreachableError(f"its {kind.__name__} has no get_state() and set_state(state)")
        keepers.append(_attributes(env, ATTRIBUTES[kind.__name__]))
        if not isinstance(env, gymnasium.Wrapper):
            return keepers
        env = env.env
