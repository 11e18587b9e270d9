"""An Atari game with the preprocessing of Mnih et al. (2015) and Machado et al. (2018)."""

from __future__ import annotations

import math
from typing import Any

import ale_py
import gymnasium
import numpy as np

# The arguments of ale-py's environment that the preprocessing takes over, and why.
TAKEN_ARGUMENTS = {
    "frameskip": "set atari.frame_skip",
    "repeat_action_probability": "set atari.sticky_actions",
    "obs_type": "the screen is observed in grey",
    "continuous": "actions are discrete",
    "sound_obs": "only the screen is observed",
}


def area_weights(source: int, target: int) -> Any:
    """Each of `target` pixels as the mean of the part of `source` pixels that it covers.

    The pattern repeats wherever their edges meet, and this is one block of it.
    """
    blocks = math.gcd(source, target)
    source, target = source // blocks, target // blocks
    edges = np.linspace(0, source, target + 1)[:, None]
    pixels = np.arange(source)
    overlap = np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)
    return (overlap.clip(0) * target / source).astype(np.float32)


class Atari:
    """An episode is a whole game. Each step's `info` has `lives` and `life_lost`."""

    def __init__(
        self,
        name: str,
        arguments: dict[str, Any],
        *,
        frame_skip: int,
        sticky_actions: float,
        life_loss: bool,
        noop_max: int,
        screen_size: int,
    ) -> None:
        for key in sorted(TAKEN_ARGUMENTS.keys() & arguments.keys()):
            raise gymnasium.error.Error(
                f"env_args.{key} cannot be set: {TAKEN_ARGUMENTS[key]}. "
                f"For the game with no preprocessing, write env: gym:ale_py:{name}"
            )
        wrapped: Any = gymnasium.make(
            name,
            frameskip=1,
            repeat_action_probability=sticky_actions,
            obs_type="grayscale",
            **arguments,
        )
        game = wrapped.unwrapped
        self.game, self.ale = game, game.ale
        full = arguments.get("full_action_space")
        self.actions = self.ale.getLegalActionSet() if full else self.ale.getMinimalActionSet()
        self.action_space = self.game.action_space
        self.observation_space = gymnasium.spaces.Box(0, 255, (screen_size, screen_size), np.uint8)
        self.frame_skip, self.life_loss, self.noop_max = frame_skip, life_loss, noop_max
        self.metadata = {"render_fps": 60 / frame_skip}
        height, width = game.observation_space.shape
        self.screens = np.zeros((2, height, width), np.uint8)
        self.shrink_height = area_weights(height, screen_size)
        self.shrink_width = area_weights(width, screen_size).T.copy()

    def reset(self, *, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        self.game.reset(seed=seed)
        for _ in range(self.game.np_random.integers(self.noop_max) + 1 if self.noop_max else 0):
            self.ale.act(ale_py.Action.NOOP)
            if self.ale.game_over():
                self.game.reset()
        self.ale.getScreenGrayscale(self.screens[0])
        return self.shrink(self.screens[0]), {"lives": self.ale.lives()}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        ale = self.ale
        lives = ale.lives()
        reward = 0.0
        seen = 0
        for left in reversed(range(self.frame_skip)):
            reward += ale.act(self.actions[action])
            over = ale.game_over()
            # Some games draw an object only in every other frame, so the last two both count.
            if left < 2 or over:
                ale.getScreenGrayscale(self.screens[seen])
                seen += 1
            if over:
                break
        screen = np.maximum(self.screens[0], self.screens[seen - 1])
        info = {"lives": ale.lives(), "life_lost": self.life_loss and ale.lives() < lives}
        terminated = ale.game_over(with_truncation=False)
        return self.shrink(screen), reward, terminated, ale.game_truncated(), info

    def shrink(self, screen: Any) -> Any:
        bands = screen.astype(np.float32).reshape(-1, self.shrink_height.shape[1], screen.shape[1])
        small = (self.shrink_height @ bands).reshape(-1, len(self.shrink_width)) @ self.shrink_width
        return (small + 0.5).astype(np.uint8).reshape(self.observation_space.shape)

    def render(self) -> Any:
        return self.ale.getScreenRGB()

    def close(self) -> None:
        self.game.close()
