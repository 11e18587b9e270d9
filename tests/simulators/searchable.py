"""An environment that can save its state."""

import os
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Slider(gym.Env):
    """Two knobs move a point, which should be at 0.

    A step after `set_state` kills the process if `crash` is "always", or names no file yet.
    """

    def __init__(self, crash=""):
        self.observation_space = spaces.Dict(
            {"point": spaces.Box(-np.inf, np.inf, (3,)), "lap": spaces.Discrete(2)}
        )
        self.action_space = spaces.Dict(
            {"coarse": spaces.Box(-1, 1, (2,)), "fine": spaces.Box(0, 0.1, (1,))}
        )
        self.crash, self.restored = crash, False
        self.point, self.steps = np.zeros(3), 0

    def observe(self):
        return {"point": self.point, "lap": self.steps % 2}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.point, self.steps = self.np_random.uniform(-1, 1, 3), 0
        return self.observe(), {}

    def step(self, action):
        if self.restored and self.crash and not Path(self.crash).exists():
            if self.crash != "always":
                Path(self.crash).touch()
            os._exit(1)
        self.point = self.point + np.concatenate([action["coarse"], action["fine"]])
        self.steps += 1
        return self.observe(), -np.abs(self.point).sum(), False, self.steps == 10, {}

    def get_state(self):
        return self.point, self.steps

    def set_state(self, state):
        self.point, self.steps = state
        self.restored = True


class Opaque(gym.Env):
    observation_space = action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        return np.zeros(1), {}

    def step(self, action):
        return action, 0, True, False, {}
