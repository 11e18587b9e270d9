"""A combination lock that chance never opens. docs/curricula.md trains on it."""

from typing import Any

import gymnasium
import numpy as np

DIGITS = 12
KEYS = 4
CODE = np.random.default_rng(0).integers(KEYS, size=DIGITS)


class Lock(gymnasium.Env[int, int]):
    """The observation is how many digits are left. One wrong key ends the episode."""

    def __init__(self) -> None:
        self.observation_space: Any = gymnasium.spaces.Discrete(DIGITS + 1)
        self.action_space: Any = gymnasium.spaces.Discrete(KEYS)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.left: int = (options or {}).get("digits", DIGITS)
        return self.left, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        is_right = action == CODE[-self.left]
        self.left -= int(is_right)
        is_open = self.left == 0
        return self.left, float(is_open), is_open or not is_right, False, {"success": is_open}
