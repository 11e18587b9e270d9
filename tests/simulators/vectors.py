"""Vector environments whose observations show any false transition."""

import os
from pathlib import Path

import gymnasium as gym
import numpy as np
from awkward import Endless
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from masked import Doors
from simulators import Counter


class Ladder(gym.Env):
    """Shows its episode's name, its rung and its last action. The name sets the episode's length.

    A step pays the rung that it reaches. Episodes of even length end by truncation.
    """

    observation_space = spaces.Box(0, 2**20, (3,))
    action_space = spaces.Discrete(3, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.name, self.rung = int(self.np_random.integers(2**20)), 0
        return np.array([self.name, 0, 0], np.float32), {}

    def step(self, action):
        assert action in self.action_space
        self.rung += 1
        length = 1 + self.name % 4
        assert self.rung <= length
        ended = self.rung == length
        seen = np.array([self.name, self.rung, action], np.float32)
        return (
            seen,
            self.rung,
            ended and length % 2 == 1,
            ended and length % 2 == 0,
            {"top": length},
        )


def vector_of(make, kind, mode, size):
    build = gym.vector.AsyncVectorEnv if kind == "async" else gym.vector.SyncVectorEnv
    vector = build([make] * size, autoreset_mode=AutoresetMode(mode))
    if kind == "opaque":
        return Opaque(vector)
    return gym.vector.VectorWrapper(vector) if kind == "wrapped" else vector


def ladders(num_envs, kind="wrapped", mode="NextStep"):
    return vector_of(Ladder, kind, mode, num_envs)


def three_ladders(kind="wrapped", mode="NextStep"):
    return vector_of(Ladder, kind, mode, 3)


class Cue(gym.Env):
    """Its first step pays 1 for the action that it shows, which is 1 or 2. Up to 3 more follow.

    Closing it writes down its actions.
    """

    observation_space = spaces.Box(0, 2, (1,))
    action_space = spaces.Discrete(3)

    def __init__(self):
        self.actions = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.left = self.np_random.integers(1, 3), self.np_random.integers(1, 5)
        return np.float32([self.cue]), {}

    def step(self, action):
        if self.cue:
            self.actions.append(action)
        reward, self.cue, self.left = float(0 != self.cue == action), 0, self.left - 1
        return np.float32([0]), reward, False, self.left == 0, {}

    def close(self):
        Path(f"actions-{os.getpid()}-{id(self)}").write_text("".join(map(str, self.actions)))


def three_cues(mode):
    return vector_of(Cue, "opaque", mode, 3)


def three_counters(mode, **arguments):
    """Their episodes end at different times, and all return 6."""
    lengths = iter([2, 3, 6])

    def make():
        length = next(lengths)
        env = Counter(length, 6 / length, **arguments)
        return gym.wrappers.TransformReward(env, np.ndarray.item)

    return vector_of(make, "opaque", mode, 3)


def endless(num_envs):
    return vector_of(Endless, "opaque", "NextStep", num_envs)


def doors(num_envs, mode, **arguments):
    return vector_of(lambda: Doors(**arguments), "wrapped", mode, num_envs)


class Opaque(gym.vector.VectorEnv):
    """As a simulator's own vector: it takes one seed, and unless it must, knows no reset_mask."""

    def __init__(self, inner):
        self.inner, self.num_envs = inner, inner.num_envs
        self.metadata = {"autoreset_mode": inner.autoreset_mode}
        self.single_observation_space = inner.single_observation_space
        self.single_action_space = inner.single_action_space
        self.step, self.close = inner.step, inner.close

    def reset(self, *, seed=None, options=None):
        assert seed is None or isinstance(seed, int)
        manual = self.inner.autoreset_mode == AutoresetMode.DISABLED
        return self.inner.reset(seed=seed, options=options if manual else None)


def unseeded_pool(num_envs):
    import envpool

    return envpool.make_gymnasium("CartPole-v1", num_envs=num_envs)
