"""Tasks so easy that any seed must solve them, though their endings cannot be foreseen."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class Clockless(gymnasium.Env[Any, Any]):
    """Ten questions that each pay 1. It shows the answer, and noise in place of a clock."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(-1, 1, (2,))
        self.action_space = spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.asked = 0
        return self.ask()

    def step(self, action: Any) -> Step:
        self.asked += 1
        reward = self.pay(action)
        observation, info = self.ask()
        return observation, reward, self.asked == 10, False, info

    def ask(self) -> tuple[Any, dict[str, Any]]:
        self.answer = self.np_random.integers(2)
        return np.array([self.answer, self.np_random.uniform(-1, 1)], np.float32), {}

    def pay(self, action: Any) -> float:
        return float(action == self.answer)


class Graded(Clockless):
    """The same with six actions, of which about half are masked. The answer orders their grades.

    An action pays its grade. An episode's last info has its share of the most that it could earn.
    """

    def __init__(self) -> None:
        super().__init__()
        self.action_space = spaces.Discrete(6)

    def ask(self) -> tuple[Any, dict[str, Any]]:
        if self.asked == 0:
            self.earned = self.most = 0.0
        observation, self.grades = self.deal()
        self.mask = self.np_random.integers(2, size=6, dtype=np.int8)
        self.mask[self.np_random.integers(6)] = 1
        return observation, {"action_mask": self.mask, "share": self.earned / (self.most or 1)}

    def deal(self) -> tuple[Any, Any]:
        observation, _ = super().ask()
        return observation, np.arange(1, 7)[:: 1 if self.answer else -1] / 6

    def pay(self, action: Any) -> float:
        self.earned += self.grades[action]
        self.most += (self.grades * self.mask).max()
        return float(self.grades[action])


class Ranked(Graded):
    """The same, but it shows the grades themselves, which come in any of their 720 orders."""

    def __init__(self) -> None:
        super().__init__()
        self.observation_space = spaces.Box(0, 1, (6,))

    def deal(self) -> tuple[Any, Any]:
        grades = (1 + self.np_random.permutation(6)) / 6
        return grades.astype(np.float32), grades
