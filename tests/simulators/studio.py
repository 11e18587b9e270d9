"""An environment that shows noise, and writes down what a policy does with it."""

import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces


def observation_spaces():
    # Far from 0 and 1, so that a missing normaliser shows.
    vector = spaces.Box(np.float32([5, -300, 0]), np.float32([15, 100, 0.01]))
    return {
        "vector": vector,
        "discrete": spaces.Discrete(12, start=-2),
        "grey": spaces.Box(0, 255, (7, 9), np.uint8),
        "planes": spaces.Box(0, 4, (2, 6, 8), np.float32),
        "all": spaces.Dict(
            camera=spaces.Box(0, 255, (10, 12, 3), np.uint8),
            lamps=spaces.MultiBinary(3),
            panel=spaces.Tuple([vector, spaces.MultiDiscrete([2, 3], start=[-1, 5])]),
            serial=spaces.Discrete(3, start=2**40 + 1),
        ),
    }


def action_spaces():
    return {
        "discrete": spaces.Discrete(5, start=-1),
        "box": spaces.Box(np.float32([[0, -1], [2, -3]]), np.float32([[10, 1], [3, 0]])),
        "all": spaces.Dict(
            door=spaces.Discrete(5, start=-1),
            gears=spaces.MultiDiscrete([2, 4, 3], start=[-1, 5, 0]),
            thrust=spaces.Box(np.float32([0, 0, -np.inf]), np.float32([4, np.inf, np.inf])),
        ),
        # No column has these dtypes and shapes, and no float32 these bounds.
        "native": spaces.Dict(
            flags=spaces.MultiBinary([2, 2]),
            gears=spaces.MultiDiscrete([[2, 3]], np.int32, start=[[-1, 5]]),
            half=spaces.Box(-0.3, 0.3, (1,), np.float16),
            narrow=spaces.Box(np.array([-0.1, 0.7]), np.array([0.1, 0.7]), dtype=np.float64),
            steps=spaces.Box(-3, 4, (2, 1), np.int16),
        ),
    }


class Studio(gym.Env):
    """`choices` has the size of each part of the mask. Each step adds a record to `log`."""

    def __init__(self, sees, does, choices=(), log=""):
        self.observation_space = observation_spaces()[sees]
        self.action_space = action_spaces()[does]
        self.choices, self.log = choices, log

    def show(self, reward, start):
        self.shown = {"observation": self.observation_space.sample(), "reward": reward}
        self.shown["start"] = start
        parts = [self.np_random.integers(0, 2, count, np.uint8) for count in self.choices]
        for part in parts:
            part[self.np_random.integers(len(part))] = 1
        self.shown["mask"] = np.concatenate(parts) if parts else None
        return self.shown["observation"], {"action_mask": self.shown["mask"]} if parts else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.steps_left = self.np_random.integers(2, 12)
        return self.show(0.0, True)

    def step(self, action):
        if self.log:
            with Path(self.log).open("ab") as file:
                pickle.dump(self.shown | {"action": action}, file)
        self.steps_left -= 1
        reward = self.np_random.normal()
        observation, info = self.show(reward, False)
        return observation, reward, self.steps_left == 0, False, info


def read_log(path):
    records = []
    with path.open("rb") as file:
        while file.peek(1):
            records.append(pickle.load(file))
    return records
