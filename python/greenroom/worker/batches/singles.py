"""A batch of environments that step one by one."""

from __future__ import annotations

import math
import pickle
from typing import Any

import gymnasium

from ..channel import SetupError
from ..columns import (
    RESET,
    STEP,
    Arrays,
    action_reader,
    add_info,
    info_number,
    observation_leaves,
    reset_keywords,
    scalar,
    seed_globals,
)
from ..inspection.ignoring import seen_spaces
from ..inspection.layers import innermost
from ..inspection.masks import find_mask, refuse_late_mask, write_mask
from ..inspection.spaces import MASK, describe
from ..inspection.state import UnreachableError, keepers_of
from .goals import Goals, has_goals

NO_LIMIT = -1


def unwrap(env: Any, limit: int) -> tuple[Any, int]:
    """Takes off what `gymnasium.make` puts on, which costs time in each step.

    Returns the rest, and the time limit: `limit`, or with none the one that was taken off.
    """
    wrappers = gymnasium.wrappers
    limits = []
    while type(env) in (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker):
        if type(env) is wrappers.TimeLimit:
            limits.append(env._max_episode_steps)
        env = env.env
    layer = env
    while limit and isinstance(layer, gymnasium.Wrapper):
        if isinstance(layer, wrappers.TimeLimit):
            layer._max_episode_steps = limit
        layer = layer.env
    return env, limit or min(limits, default=NO_LIMIT)


class Singles:
    coupling = "none"

    def __init__(self, envs: list[Any], request: dict[str, Any]) -> None:
        for env in envs:
            for attribute in ("observation_space", "action_space", "reset", "step"):
                if not hasattr(env, attribute):
                    kind = type(env).__name__
                    raise SetupError(f"the factory returned a {kind} with no {attribute}")
        self.envs, self.limits = zip(*(unwrap(env, request["max_episode_steps"]) for env in envs))
        self.request = request
        seen = [seen_spaces([env.observation_space], request)[0] for env in envs]
        self.observation_space, self.action_space = seen[0], envs[0].action_space
        spaces = describe(self.observation_space, self.action_space)
        if any(describe(own, env.action_space) != spaces for own, env in zip(seen[1:], envs[1:])):
            raise SetupError("the factory's environments differ in their spaces")
        self.has_lives = request["atari"] is not None
        self.read_mask = None
        if request["action_masks"] and not self.has_lives:
            self.read_mask = find_mask(
                self.envs[0], self.observation_space, self.action_space, reset_keywords(request)
            )
        self.looks_for_mask: bool = request["action_masks"]
        self.size = len(envs)
        self.begun: dict[int, Any] = {}  # What resets gave that were made ahead of time.
        self.first_observations: dict[int, Any] = {}  # With goals, until those are kept.
        self.recorders = [
            innermost(env, gymnasium.wrappers.RecordEpisodeStatistics) for env in envs
        ]
        self.log_info: list[str] = request["log_info"]
        self.summed: list[str] = request["log_info_sum"]
        self.sums = [[math.nan] * len(self.summed) for _ in envs]
        self.has_goals = has_goals(self.envs[0], self.observation_space)
        self.goals: list[Goals] = []  # One for each, once they are to be kept.
        self.steps = [0] * len(envs)
        self.why_no_states = ""
        try:
            self.keepers = [keepers_of(env) for env in self.envs]
        except UnreachableError as reason:
            self.why_no_states = str(reason)

    def attach(self, arrays: Arrays, first: int) -> None:
        self.arrays, self.first = arrays, first
        self.read_action = action_reader("action", self.action_space, arrays)
        self.leaves = observation_leaves(self.observation_space, arrays)
        # One number goes through a memoryview in half the time that numpy takes.
        self.moves, self.busy_with, self.rewards, self.terminated, self.truncated = (
            arrays[name].data for name in ("move", "busy_with", "reward", "terminated", "truncated")
        )
        self.life_lost, self.returns = arrays["life_lost"].data, arrays["recorded_return"].data

    def follow_options(self) -> None:
        self.begun.clear()

    def keep_goals(self) -> None:
        """Episodes that are under way have taken no step yet."""
        self.goals = [Goals(env) for env in self.envs]
        for i, observation in self.first_observations.items():
            self.goals[i].note_reset(observation)

    def where(self) -> str:
        i = self.busy_with[0]
        return f"environment {self.first + i} at step {self.steps[i]} of its episode"

    def advance(self) -> None:
        for i, move in enumerate(self.moves):
            self.busy_with[0] = i
            if move == STEP:
                self.step(i)
                continue
            self.rewards[i] = self.terminated[i] = self.truncated[i] = self.life_lost[i] = 0
            if move == RESET:
                self.reset(i)

    def reset(self, i: int) -> None:
        self.steps[i], self.returns[i] = 0, math.nan
        seed = self.arrays["seed"].item(i)
        if seed >= 0:
            seed_globals(seed)
        result = self.begun.pop(i, None)
        if result is None or seed >= 0:
            result = self.envs[i].reset(
                seed=seed if seed >= 0 else None, **reset_keywords(self.request)
            )
        if not isinstance(result, tuple) or len(result) != 2:
            raise TypeError("reset() must return (observation, info)")
        self.observe(i, result[0], result[1], False)
        if self.summed:
            self.sums[i] = [math.nan] * len(self.summed)
        if self.goals:
            self.goals[i].note_reset(result[0])
        elif self.has_goals:
            self.first_observations[i] = result[0]

    def step(self, i: int) -> None:
        self.steps[i] += 1
        result = self.envs[i].step(self.read_action(i))
        if len(result) != 5:
            raise TypeError("step() must return (observation, reward, terminated, truncated, info)")
        observation, reward, terminated, truncated, info = result
        self.terminated[i] = terminated = bool(terminated)
        self.truncated[i] = truncated = bool(truncated) or self.steps[i] == self.limits[i]
        self.observe(i, observation, info, terminated or truncated)
        self.rewards[i] = reward if isinstance(reward, float) else scalar(reward)
        if self.has_lives:
            self.life_lost[i] = info["life_lost"]
        if self.summed:
            add_info(self.sums[i], self.summed, info)
        if self.goals:
            self.goals[i].note_step(observation, self.rewards[i], terminated, info)
        if terminated or truncated:
            last = [info_number(info, name) for name in self.log_info]
            self.arrays["info"][i] = last + self.sums[i]
        if self.recorders[i] is not None:
            self.follow_recorder(i, info, terminated and not truncated)

    def follow_recorder(self, i: int, info: Any, terminated: bool) -> None:
        """Reports the episodes of a RecordEpisodeStatistics.

        A wrapper around it may end one at each lost life, and go on with the game when it is reset.
        Only that reset can tell such a wrapper from one whose episodes do end.
        """
        recorder = self.recorders[i]
        given: Any = (info or {}).get(getattr(recorder, "_stats_key", "episode"))
        has_ended = isinstance(given, dict) and "r" in given
        self.returns[i] = scalar(given["r"] if has_ended else recorder.episode_returns)
        self.life_lost[i] = 0
        began = getattr(recorder, "episode_start_time", None)
        if terminated and not has_ended and began is not None:
            observation, info = self.envs[i].reset(**reset_keywords(self.request))
            if recorder.episode_start_time == began:
                self.terminated[i], self.life_lost[i] = 0, 1
                self.observe(i, observation, info, False)
            else:
                self.begun[i] = observation, info

    def observe(self, i: int, observation: Any, info: Any, final: bool) -> None:
        for leaf in self.leaves:
            leaf.write(i, observation)
        if self.read_mask is not None:
            mask = self.read_mask(self.envs[i], observation, info)
            write_mask(mask, self.action_space, self.arrays[MASK][i], final)
        elif info and self.looks_for_mask:
            refuse_late_mask(info)

    def save(self, i: int) -> bytes:
        self.busy_with[0] = i
        parts = [keeper.save() for keeper in self.keepers[i]]
        return pickle.dumps((self.steps[i], parts), pickle.HIGHEST_PROTOCOL)

    def load(self, i: int, state: bytes) -> None:
        self.busy_with[0] = i
        self.begun.pop(i, None)
        self.steps[i], parts = pickle.loads(state)
        for keeper, part in zip(self.keepers[i], parts):
            keeper.load(part)

    def render(self, i: int) -> tuple[Any, Any]:
        """Returns the picture, and the environment whose metadata goes with it."""
        env = self.envs[i]
        return getattr(env, "render", lambda: None)(), env
