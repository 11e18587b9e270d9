"""Python environments for the tests, each with one habit of real ones."""

import os
import signal
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class StartedAt(gym.Wrapper):
    """Gymnasium's own task, with each episode's first state given."""

    def __init__(self, env, starts):
        super().__init__(env)
        self.starts = iter(starts)

    def reset(self, **arguments):
        self.env.reset(**arguments)
        task = self.env.unwrapped
        task.state = np.array(next(self.starts))
        observe = getattr(task, "_get_obs", None) or getattr(task, "_get_ob", None)
        return (observe() if observe else task.state), {}


def started_at(gym_id, starts):
    return StartedAt(gym.make(gym_id), starts)


class Counter(gym.Env):
    """Shows its step and its last action, in one float64 array that it reuses, and prints.

    At step `fail_at` of an episode it meets `fault`: every time, or with `once` naming a file, only
    until that file exists.
    """

    instances = 0

    def __init__(self, length=5, reward=1, pause=0, fault="", fail_at=2, once="", alone=False):
        Counter.instances += 1
        if alone and Counter.instances > 1:
            raise RuntimeError("the licence allows one simulator")
        self.observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.action_space = spaces.Discrete(3, start=-1)
        self.length, self.reward, self.pause = length, reward, pause
        self.fault, self.fail_at, self.once = fault, fail_at, once
        self.observation = np.zeros(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        print("a new episode")
        self.observation[:] = 0, self.np_random.random()
        return self.observation, {}

    def step(self, action):
        assert action in self.action_space
        time.sleep(self.pause)
        self.observation[:] = self.observation[0] + 1, action
        if self.observation[0] == self.fail_at and not (self.once and Path(self.once).exists()):
            self.misbehave()
        done = np.bool_(self.observation[0] == self.length)
        return self.observation, np.array([self.reward], np.float32), done, False, {"won": True}

    def misbehave(self):
        if self.once:
            Path(self.once).touch()
        if self.fault == "raise":
            raise ValueError("the reactor is too hot")
        if self.fault == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "hang":
            time.sleep(600)
        if self.fault == "nan":
            self.observation[1] = np.nan
        if self.fault == "shape":
            self.observation = np.zeros(3)


class Multiplier(Counter):
    """Gives numpy a reason to start a pool of threads."""

    def __init__(self):
        super().__init__()
        np.ones((512, 512)) @ np.ones((512, 512))


class Guess(gym.Env):
    """One step: shows -1, 0 or 1, and pays for answering 2, 5 or 8 on a scale from 0 to 10."""

    observation_space = spaces.Discrete(3, start=-1)
    action_space = spaces.Box(0, 10, (1, 1), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = self.np_random.integers(-1, 2)
        return self.cue, {}

    def step(self, action):
        assert action in self.action_space
        assert action.dtype == np.float64
        return self.cue, -abs(action.item() - 5 - 3 * self.cue), True, False, {}


class Pixels(gym.Env):
    observation_space = spaces.Box(0, 255, (4, 84, 84), np.uint8)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return np.full((4, 84, 84), 7, np.uint8), {}

    def step(self, action):
        return self.reset()[0], action, False, False, {}


class Numbered(gym.Env):
    """Shows its own name, the number of its step and noise that follows from the two."""

    observation_space = spaces.Box(0, 2**24, (64,), np.float32)
    action_space = spaces.Discrete(2)

    @staticmethod
    def observation(name, number):
        return np.array([name, number, *((name + 7 * number * i) % 9973 for i in range(62))], "f")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.name, self.number = int(self.np_random.integers(2**24)), 0
        return self.observation(self.name, 0), {}

    def step(self, action):
        time.sleep(0.01)
        self.number += 1
        reward = (self.number + action) % 5
        return self.observation(self.name, self.number), reward, False, self.number == 50, {}


class Icon(gym.Env):
    observation_space = spaces.Box(0, 255, (6, 6), np.uint8)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return np.eye(6, dtype=np.uint8), {}

    def step(self, action):
        return self.reset()[0], action, True, False, {}


class Codes(gym.Env):
    """Ten questions, in a grid of small codes whose box runs to 255, as MiniGrid's does."""

    observation_space = spaces.Box(0, 255, (7, 7, 3), np.uint8)
    action_space = spaces.Discrete(2)

    def ask(self):
        self.answer = int(self.np_random.integers(2))
        grid = np.zeros((7, 7, 3), np.uint8)
        grid[..., 0], grid[0, 0, 1] = 1, self.asked
        grid[3, 5, 0] += self.answer
        return grid

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.asked = 0
        return self.ask(), {}

    def step(self, action):
        reward, self.asked = float(action == self.answer), self.asked + 1
        return self.ask(), reward, self.asked == 10, False, {}


class Workshop(gym.Env):
    """Every kind of leaf, nested. It pays for each part of the action that repeats its cue."""

    def __init__(self, fault=""):
        self.fault = fault
        self.observation_space = spaces.Dict(
            camera=spaces.Box(0, 255, (6, 8, 3), np.uint8),
            panel=spaces.Tuple(
                [
                    spaces.MultiDiscrete([[2, 3]], start=[[-1, 5]]),
                    spaces.Dict(lamps=spaces.MultiBinary(2), dial=spaces.Box(-1, 1, (1,))),
                    spaces.Discrete(2, start=7),
                ]
            ),
        )
        self.action_space = spaces.Dict(
            gears=spaces.MultiDiscrete([[2, 3]], start=[[-1, 5]]),
            hands=spaces.Tuple(
                [spaces.MultiBinary(2), spaces.Box(-2, 2, (1,)), spaces.Discrete(2)]
            ),
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.seen = self.observation_space.sample()
        self.seen["camera"][:] = 0
        self.side = int(self.np_random.integers(2))
        self.seen["camera"][:, 4 * self.side : 4 * self.side + 4, 1] = 255
        if self.fault == "missing":
            del self.seen["panel"][1]["dial"]
        if self.fault == "range":
            self.seen["panel"][0][0, 1] = 8
        return self.seen, {}

    def step(self, action):
        assert action in self.action_space, action
        gears, panel, _ = self.seen["panel"]
        lamps, dial, side = action["hands"]
        reward = (action["gears"] == gears).sum() + (lamps == panel["lamps"]).sum()
        reward += (side == self.side) - abs(dial - panel["dial"]).item()
        return self.seen, reward, True, False, {}


class Walk(gym.Env):
    """A noisy walk that can save its state."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.normal(size=1)
        return self.place, {}

    def step(self, action):
        self.place += action + self.np_random.normal()
        return self.place, self.place[0], False, False, {}

    def get_state(self):
        return self.place

    def set_state(self, state):
        self.place = state


def wrapped_walk():
    limited = gym.wrappers.TimeLimit(gym.wrappers.OrderEnforcing(Walk()), 7)
    return gym.wrappers.RecordEpisodeStatistics(limited)


class Flicker(gym.Env):
    """With Pendulum's spaces. Its picture gets redder in each of its 20 steps."""

    observation_space = spaces.Box(-1, 1, (3,))
    action_space = spaces.Box(-2, 2, (1,))

    def __init__(self, render_mode=None):
        self.render_mode, self.metadata = render_mode, {"render_fps": 125}

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(3), {}

    def step(self, action):
        self.steps += 1
        return np.zeros(3), 0, self.steps == 20, False, {}

    def render(self):
        if self.render_mode == "rgb_array":
            return np.full((15, 21, 3), (10 * self.steps, 0, 0), np.uint8)
        return None


def unseen_flicker():
    return Flicker()


def with_many_actions():
    env = Counter()
    env.action_space = spaces.MultiDiscrete([2, 3])
    return env


def with_text():
    env = Counter()
    env.observation_space = spaces.Dict(goal=spaces.Tuple([spaces.Text(5)]))
    return env


def with_a_list_of_actions():
    env = Counter()
    env.action_space = spaces.Sequence(spaces.Discrete(2))
    return env


def missing_dependency():
    import not_installed_anywhere  # noqa: F401
