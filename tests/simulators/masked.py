"""Environments with action masks. Each dies on an action that its mask ruled out."""

import os

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Doors(gym.Env):
    """Each hand opens one of four doors, of which some are locked. A higher door pays more.

    Only the mask tells which, and `source` is where it is given.
    """

    def __init__(self, source="info", hands=1, fault=""):
        self.source, self.hands, self.fault = source, hands, fault
        self.action_space = spaces.Discrete(4) if hands == 1 else spaces.MultiDiscrete([4] * hands)
        self.observation_space = spaces.Box(0, 3, (1,))
        if source == "dict":
            parts = {"time": self.observation_space, "action_mask": spaces.MultiBinary(4 * hands)}
            self.observation_space = spaces.Dict(parts)
        if source == "method":
            self.action_masks = lambda: (self.mask.ravel() == 1).tolist()

    def observe(self):
        self.mask = self.np_random.integers(0, 2, (self.hands, 4), np.int8)
        self.mask[range(self.hands), self.np_random.integers(0, 4, self.hands)] = 1
        if self.time == 3 or (self.fault == "empty" and self.time == 2):
            self.mask[-1] = 0
        if self.fault == "size":
            self.mask = self.mask[:, 1:]
        seen = np.array([self.time], np.float32)
        if self.source == "dict":
            return {"time": seen, "action_mask": self.mask.ravel()}, {}
        return seen, {"action_mask": tuple(self.mask)} if self.source == "info" else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe()

    def step(self, action):
        doors = np.atleast_1d(action)
        refuse_unless(self.mask[range(self.hands), doors].all())
        best = 3 - self.mask[:, ::-1].argmax(axis=1)
        self.time += 1
        observation, info = self.observe()
        return observation, float(np.mean(doors - best)), self.time == 3, False, info


def refuse_unless(allowed):
    """A worker that dies is replaced, so it leaves a file for the test to find."""
    if not allowed:
        os.close(os.open("took-a-masked-action", os.O_CREAT))
        raise ValueError("that action is masked")


def doors(**arguments):
    return gym.wrappers.RecordEpisodeStatistics(gym.Wrapper(Doors(**arguments)))


class StrictTaxi(gym.Wrapper):
    def __init__(self):
        super().__init__(gym.make("Taxi-v3"))

    def step(self, action):
        refuse_unless(self.unwrapped.action_mask(self.unwrapped.s)[action])
        return self.env.step(action)
