"""Environments whose wrappers keep statistics or returns of their own."""

import os
import signal
from pathlib import Path

import gymnasium as gym
import numpy as np
from awkward import Quiz
from gymnasium import spaces, wrappers
from vectors import vector_of


class Shifted(Quiz):
    """Shows 100 or 101. It crashes once after the file `crash` appears."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float32)

    def view(self):
        return super().view() + 100

    def step(self, action):
        if Path("crash").exists():
            Path("crash").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().step(action)


class Shown(gym.Wrapper):
    """Puts the count and the mean of the normaliser inside it in the info."""

    def step(self, action):
        *result, info = self.env.step(action)
        moments = self.get_wrapper_attr("obs_rms")
        return *result, info | {"count": moments.count, "mean": moments.mean[0]}


def normalised():
    """As scripts in CleanRL's style wrap theirs."""
    env = wrappers.NormalizeObservation(wrappers.RecordEpisodeStatistics(Shifted()))
    env = wrappers.TransformObservation(env, lambda x: x.clip(-10, 10), env.observation_space)
    return Shown(wrappers.ClipReward(wrappers.NormalizeReward(env), -10, 10))


def normalised_screen():
    screen = spaces.Box(0, 1, (500_000,), np.float32)
    blank = wrappers.TransformObservation(Shifted(), lambda _: np.zeros(500_000, "f"), screen)
    return wrappers.NormalizeObservation(blank)


def normalised_members(num_envs):
    return vector_of(normalised, "async", "SameStep", num_envs)


def normalised_vector(num_envs):
    vector = wrappers.vector.RecordEpisodeStatistics(
        vector_of(Shifted, "sync", "NextStep", num_envs)
    )
    return wrappers.vector.NormalizeReward(wrappers.vector.NormalizeObservation(vector))


def scaled_rewards():
    return wrappers.NormalizeReward(Shifted())


class Salary(Quiz):
    """Pays 5 in each of 6 steps."""

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return super().reset(seed=seed)

    def step(self, action):
        self.steps += 1
        return self.view(), 5.0, self.steps == 6, False, {}


class Lives(gym.Wrapper):
    """Ends an episode after every two steps. If it `goes_on`, a reset leaves the game as it is."""

    def __init__(self, env, goes_on):
        super().__init__(env)
        self.goes_on, self.over = goes_on, True

    def reset(self, **arguments):
        if self.over or not self.goes_on:
            return self.env.reset(**arguments)
        return self.unwrapped.view(), {}

    def step(self, action):
        observation, reward, self.over, _, info = self.env.step(action)
        return observation, reward, self.unwrapped.steps % 2 == 0, False, info


def salary(form):
    """Its rewards are clipped to 1 outside the recorder."""

    def make():
        env = wrappers.RecordEpisodeStatistics(Salary())
        if form in ("lives", "ended"):
            env = Lives(env, goes_on=form == "lives")
        return wrappers.ClipReward(env, -1, 1)

    place, _, mode = form.partition(" ")
    if place == "members":
        return vector_of(make, "wrapped", mode, 3)
    if place == "around":
        vector = wrappers.vector.RecordEpisodeStatistics(vector_of(Salary, "sync", mode, 3))
        return wrappers.vector.ClipReward(vector, -1, 1)
    return make()
