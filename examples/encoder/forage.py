"""A task with a set of things in view, of which some are good to reach."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Things = NDArray[np.float32]

THINGS, STEPS, REACH = 8, 50, 0.15
MOVES = 0.1 * np.array([(0, 1), (1, 0), (0, -1), (-1, 0)], np.float32)


class Forage(gymnasium.Env[Things, int]):
    """Each row is a thing: where it is from here, and the reward for reaching it, 1 or -1."""

    def __init__(self) -> None:
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (THINGS, 3), np.float32)
        self.action_space = gymnasium.spaces.Discrete(len(MOVES))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Things, dict[str, Any]]:
        super().reset(seed=seed)
        self.things = self.np_random.uniform(-1, 1, (THINGS, 3)).astype(np.float32)
        self.things[:, 2] = self.np_random.permutation([1, -1] * (THINGS // 2))
        self.steps = 0
        return self.things.copy(), {}

    def step(self, action: int) -> tuple[Things, float, bool, bool, dict[str, Any]]:
        places, reward = self.things[:, :2], 0.0
        places -= MOVES[action]
        for reached in np.flatnonzero(np.hypot(*places.T) < REACH):
            reward += float(self.things[reached, 2])
            places[reached] = self.np_random.uniform(-1, 1, 2)
        self.steps += 1
        return self.things.copy(), reward, False, self.steps == STEPS, {}
