"""Tasks so easy that any seed must solve them, even where their endings cannot be foreseen."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


class Clockless(gymnasium.Env[Any, Any]):
    """Ten questions that each pay 1. It shows the answer, and noise in place of a clock.

    An episode's last info has the percentage that it earned of the most that it could.
    """

    grades = np.array([1.0, 0.0])  # What each action pays, in reverse if the answer is 1.

    def __init__(self) -> None:
        self.observation_space = spaces.Box(-1, 1, (2,))
        self.action_space = spaces.Discrete(len(self.grades))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.asked, self.earned, self.most = 0, 0.0, 0.0
        return self.ask()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward = float(self.pays[action])
        self.asked += 1
        self.earned += reward
        self.most += self.pays.max()
        observation, info = self.ask()
        info["percent"] = 100 * self.earned / self.most
        return observation, reward, self.asked == 10, False, info

    def ask(self) -> tuple[Any, dict[str, Any]]:
        answer = self.np_random.integers(2)
        self.pays = self.grades[:: -1 if answer else 1]
        return np.array([answer, self.np_random.uniform(-1, 1)], np.float32), {}


class Graded(Clockless):
    """The same with six actions that pay from 1/6 to 1, of which about half are masked."""

    grades = np.arange(6, 0, -1) / 6

    def ask(self) -> tuple[Any, dict[str, Any]]:
        observation, _ = super().ask()
        mask = self.np_random.integers(2, size=6, dtype=np.int8)
        mask[self.np_random.integers(6)] = 1
        self.pays = self.pays * mask
        return observation, {"action_mask": mask}


class Clocked(Graded):
    """The same with a clock in place of the noise, so that its ending can be foreseen."""

    def ask(self) -> tuple[Any, dict[str, Any]]:
        observation, info = super().ask()
        observation[1] = self.asked / 10
        return observation, info
