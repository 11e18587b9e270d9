"""Tasks of three choices, each of which suits one of the modules in networks.py."""

import os
import pickle
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Riddle(gymnasium.Env):
    """An episode is 10 riddles, and each right answer gives 1. `pose` makes one."""

    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 10
        return self.next(), {}

    def next(self):
        self.answer = int(self.np_random.integers(3))
        return self.pose(self.np_random, self.answer)

    def step(self, action):
        reward = action == self.answer
        self.left -= 1
        return self.next(), float(reward), self.left == 0, False, {}


class Largest(Riddle):
    """The colour of the largest of five things."""

    observation_space = spaces.Box(0, 1, (5, 4))

    def pose(self, random, answer):
        things = np.c_[random.uniform(0, 0.5, 5), np.eye(3)[random.integers(3, size=5)]]
        things[random.integers(5)] = [random.uniform(0.7, 1), *np.eye(3)[answer]]
        return things.astype(np.float32)


class Scan(Riddle):
    """The width of a post, anywhere in a lidar's scan."""

    observation_space = spaces.Box(0, 1, (32,))

    def pose(self, random, answer):
        scan, start = random.uniform(0.9, 1, 32), random.integers(2, 24)
        scan[start : start + 1 + 2 * answer] = 0
        return scan.astype(np.float32)


class Neighbour(Riddle):
    """The colour of the one node that the first is joined to."""

    observation_space = spaces.Dict(
        nodes=spaces.Box(0, 1, (5, 3)), edges=spaces.MultiBinary((5, 5))
    )

    def pose(self, random, answer):
        colours, edges = random.integers(3, size=5), random.integers(2, size=(5, 5), dtype=np.int8)
        other = random.integers(1, 5)
        edges[0], colours[other] = np.arange(5) == other, answer
        return {"nodes": np.eye(3, dtype=np.float32)[colours], "edges": edges}


class Words(Riddle):
    """The kind of the first of two words."""

    observation_space = spaces.Box(0, 29, (2,), np.int64)

    def pose(self, random, answer):
        return np.array([3 * random.integers(10) + answer, random.integers(30)])


class Bars(Riddle):
    """Whether a picture has a level bar, an upright one or none."""

    observation_space = spaces.Box(0, 255, (8, 8, 3), np.uint8)

    def pose(self, random, answer):
        picture = random.integers(40, size=(8, 8, 3), dtype=np.uint8)
        if answer < 2:
            picture.swapaxes(0, answer)[random.integers(1, 7)] = 255
        return picture


class Watched(gymnasium.Wrapper):
    """Adds a `probe` to the action, which changes nothing. Each step is recorded in RIDDLE_LOG."""

    def __init__(self, riddle):
        super().__init__(globals()[riddle]())
        self.action_space = spaces.Dict(choice=self.env.action_space, probe=spaces.Box(-1, 1, (4,)))

    def reset(self, *, seed=None, options=None):
        self.shown, info = self.env.reset(seed=seed)
        return self.shown, info

    def step(self, action):
        shown, (self.shown, reward, *rest) = self.shown, self.env.step(action["choice"])
        if log := os.environ.get("RIDDLE_LOG"):
            with Path(log).open("ab") as file:
                pickle.dump({"observation": shown, "reward": reward, **action}, file)
        return self.shown, reward, *rest
