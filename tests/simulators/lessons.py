"""Tasks to be learned from demonstrations, and those who show them."""

import gymnasium
import numpy as np
from gymnasium import spaces


def play(env, choose, count, seed=0):
    """Episodes in lists, as a person would collect them. `choose` gets observation and info."""
    episodes = []
    for number in range(count):
        observation, info = env.reset(seed=seed + number)
        steps, observations, infos, ended = [], [observation], [info], False
        while not ended:
            action = choose(observation, info)
            observation, reward, terminated, truncated, info = env.step(action)
            steps.append((action, reward, terminated, truncated))
            observations.append(observation)
            infos.append(info)
            ended = terminated or truncated
        names = "actions", "rewards", "terminations", "truncations"
        episode = dict(zip(names, map(list, zip(*steps, strict=True)), strict=True))
        episode["observations"] = observations
        if "action_mask" in info:
            episode["infos"] = {"action_mask": np.array([info["action_mask"] for info in infos])}
        episodes.append(episode)
    return episodes


class Lock(gymnasium.Env):
    """It pays 1 for twelve right digits in a row, and ends at the first wrong one."""

    CODE = (2, 0, 3, 3, 1, 0, 2, 1, 1, 3, 0, 2)
    observation_space, action_space = spaces.Discrete(len(CODE) + 1), spaces.Discrete(4)

    def reset(self, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        right = action == self.CODE[self.place]
        self.place += int(right)
        opened = self.place == len(self.CODE)
        return self.place, float(opened), bool(opened or not right), False, {}

    @classmethod
    def shown(cls, count=20):
        return play(cls(), lambda place, _: cls.CODE[place], count)


class Dial(gymnasium.Env):
    """The first action should be 10 + 3 x the cue. Only the second step pays, from 1 down."""

    observation_space = spaces.Box(-9, 9, (3,))

    def __init__(self, continuous=True):
        self.action_space = spaces.Box(6, 14, (1,)) if continuous else spaces.Discrete(9, start=6)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.miss = self.np_random.choice([-1, 1]), None
        return np.float32([self.cue, 0, 0]), {}

    def step(self, action):
        if self.miss is not None:
            return np.zeros(3, np.float32), 1 - self.miss / 3, True, False, {}
        self.miss = abs(float(np.ravel(action)[0]) - 10 - 3 * self.cue)
        return np.float32([0, 1, self.miss]), 0.0, False, False, {}

    def shown(self, count, skill=1.0):
        """With the chance 1 - `skill`, an action is random."""
        random, space = np.random.default_rng(0), self.action_space
        space.seed(0)

        def choose(seen, _):
            right = np.full(space.shape, 10 + 3 * seen[0], space.dtype)[()]
            return right if random.random() < skill else space.sample()

        return play(self, choose, count)


class Lottery(gymnasium.Env):
    """Action 0 pays 0.5. Action 1 mostly pays nothing, and on average twice as much."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, 10.0 * (self.np_random.random() < 0.1) if action else 0.5, True, False, {}
