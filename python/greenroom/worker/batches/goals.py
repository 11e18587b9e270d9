"""What a goal environment's steps would have been, had it been given other goals."""

from __future__ import annotations

import copy
import math
from typing import Any, Callable, NamedTuple

import gymnasium
import numpy as np

from ..channel import SetupError
from ..columns import ObservationLeaf, scalar
from ..inspection.layers import layers
from ..inspection.spaces import describe_leaf, leaves

ACHIEVED, DESIRED = "achieved_goal", "desired_goal"
_WAY_OUT = "to train without hindsight, set replay.hindsight: 0"


class Step(NamedTuple):
    achieved: Any  # After it.
    desired: Any  # Before it.
    reward: float
    terminated: bool
    info: Any


def _method(env: Any, name: str) -> Callable[..., Any] | None:
    found = (getattr(layer, name, None) for layer in layers(env))
    return next(filter(callable, found), None)


def _shapes(space: Any, key: str) -> list[Any]:
    parts = space.spaces if isinstance(space, gymnasium.spaces.Dict) else {}
    return [(path, leaf.shape) for _, path, leaf in leaves(key, parts[key])] if key in parts else []


def has_goals(env: Any, seen_space: Any) -> bool:
    """`seen_space` is what is left of the observation's, which must have all of the goal."""
    shapes = _shapes(env.observation_space, ACHIEVED)
    fits = bool(shapes) and shapes == _shapes(seen_space, DESIRED)
    return fits and _method(env, "compute_reward") is not None


def _same(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-4, abs_tol=1e-6)


class Goals:
    """Keeps the steps of one environment's episode."""

    def __init__(self, env: Any) -> None:
        self.space = env.observation_space[DESIRED]
        self.compute_reward: Any = _method(env, "compute_reward")
        self.compute_terminated = _method(env, "compute_terminated")
        self.ends_at_goal = False  # With no compute_terminated: what its episodes have shown.
        self.steps: list[Step] = []
        self.desired: Any = None

    def note_reset(self, observation: Any) -> None:
        self.steps, self.desired = [], copy.deepcopy(observation[DESIRED])

    def note_step(self, observation: Any, reward: float, terminated: bool, info: Any) -> None:
        achieved = copy.deepcopy(observation[ACHIEVED])
        self.steps.append(Step(achieved, self.desired, reward, terminated, copy.copy(info)))
        self.desired = copy.deepcopy(observation[DESIRED])

    def relabel(self, stretches: list[list[int]]) -> list[bytes]:
        """Returns the rewards, the endings and each leaf of the goals, and forgets the steps."""
        steps, self.steps = self.steps, []
        try:
            for step in steps:
                self.check(step)
            goals = [steps[end - 1].achieved for _, end in stretches]
            judged = [
                self.judge(step, goal)
                for (first, end), goal in zip(stretches, goals)
                for step in steps[first:end]
            ]
            columns = [self.column(*leaf, goals) for leaf in leaves(DESIRED, self.space)]
        except SetupError:
            raise
        except Exception as error:
            raise SetupError(f"judging a step by its goal raised {error!r}; {_WAY_OUT}") from None
        rewards = np.array([reward for reward, _ in judged], np.float32)
        if not np.isfinite(rewards).all():
            raise SetupError(f"compute_reward gave a NaN or an infinity; {_WAY_OUT}")
        return [rewards.tobytes(), bytes(ends for _, ends in judged), *columns]

    def check(self, step: Step) -> None:
        computed = self.reward(step, step.desired)
        if not _same(computed, step.reward):
            raise SetupError(
                f"a step's reward was {step.reward:g}, and compute_reward makes it {computed:g}, "
                f"as under a wrapper that changes rewards or goals; {_WAY_OUT}"
            )
        if self.ending(step, step.desired) is None and self.reaches(step, computed):
            self.ends_at_goal = step.terminated

    def judge(self, step: Step, goal: Any) -> tuple[float, bool]:
        """An ending that the real goal does not explain, such as a fall, holds for any goal."""
        reward, ends = self.reward(step, goal), self.ending(step, goal)
        if ends is None:
            return reward, step.terminated or (self.ends_at_goal and self.reaches(step, reward))
        return reward, ends or (step.terminated and not self.ending(step, step.desired))

    def reward(self, step: Step, goal: Any) -> float:
        return scalar(self.compute_reward(step.achieved, goal, step.info))

    def reaches(self, step: Step, reward: float) -> bool:
        return _same(reward, self.reward(step, step.achieved))

    def ending(self, step: Step, goal: Any) -> bool | None:
        """None if the environment does not say."""
        try:
            if self.compute_terminated is not None:
                return bool(self.compute_terminated(step.achieved, goal, step.info))
        except NotImplementedError:
            self.compute_terminated = None
        return None

    @staticmethod
    def column(name: str, path: tuple[Any, ...], space: Any, goals: list[Any]) -> bytes:
        dtype = describe_leaf(f"obs/{name}", space).get("dtype", "int64")
        array = np.zeros((max(1, len(goals)), *space.shape), dtype)
        leaf = ObservationLeaf(path, space, array)
        for i, goal in enumerate(goals):
            leaf.write(i, goal)
        return array[: len(goals)].tobytes()
