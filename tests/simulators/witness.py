"""Keeps what an environment showed and what it was told, to compare another player with."""

import copy
import importlib
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Witness(gym.Wrapper):
    """Writes (observation, info, last reward, is first, action) for each step, on closing."""

    def __init__(self, inner, **arguments):
        module, _, factory = inner.partition(":")
        super().__init__(getattr(importlib.import_module(module), factory)(**arguments))
        self.steps = []

    def reset(self, **arguments):
        observation, info = self.env.reset(**arguments)
        self.shown = copy.deepcopy((observation, info, 0, True))
        return observation, info

    def step(self, action):
        self.steps.append((*self.shown, action))
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.shown = copy.deepcopy((observation, info, reward, False))
        return observation, reward, terminated, truncated, info

    def close(self):
        Path("witnessed").write_bytes(pickle.dumps(self.steps))


class Noise(gym.Env):
    """Random observations of every kind, and an action with a leaf for each head."""

    def __init__(self):
        self.observation_space = spaces.Dict(
            action_mask=spaces.MultiBinary(11),
            camera=spaces.Box(0, 255, (7, 9, 2), np.uint8),
            dials=spaces.Box(-3, 3, (3,)),
            gear=spaces.Discrete(3, start=-1),
            lamps=spaces.MultiDiscrete([2, 3], start=[4, -2]),
            map=spaces.Box(0, 1, (2, 5, 4)),
        )
        self.action_space = spaces.Tuple(
            [
                spaces.Discrete(3, start=5),
                spaces.Discrete(3),
                spaces.MultiDiscrete([2, 3], start=[1, -1]),
                spaces.Box(np.float32([0, -np.inf]), np.float32([10, 0.1])),
                spaces.Box(-2, 2, (2, 1)),
                spaces.Box(-np.inf, np.inf, (16,)),
            ]
        )

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.step(None)[0], {}

    def step(self, action):
        seen = self.observation_space.sample()
        seen["action_mask"][[1, 3, 7, 8]] = 1
        return seen, float(seen["dials"][0]), False, False, {}
