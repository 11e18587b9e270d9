"""A small game that is seen as a 64x64 colour image: collect the gems, and keep off the lava.

From the repository's root:

    ./run train env=python:examples.gems:Gems algorithm=ppo stop.steps=300_000 run_dir=runs/gems
    ./run eval runs/gems --video gems.gif

Over 1,000 episodes, random moves return -0.70 on average, and a player that takes the shortest
safe path to the nearest gem returns 6.00. `./run exec python examples/gems.py` measures both.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Cell = tuple[int, int]  # A row and a column.
Pixels = NDArray[np.uint8]

SIDE, TILE = 8, 8  # Cells along the board, and pixels along a cell.
GEMS, LAVA, MAX_STEPS = 6, 4, 40
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))  # Up, right, down and left.

FLOOR_COLOURS = ((34, 48, 40), (44, 60, 50))
ROWS, COLUMNS = np.abs(np.indices((TILE, TILE)) - (TILE - 1) / 2)  # From a tile's centre.
# Each is the pixels that it covers, and their colour.
GEM_SPRITE = (ROWS + COLUMNS <= 4, (60, 200, 255))
LAVA_SPRITE = (np.maximum(ROWS, COLUMNS) < 4, (220, 60, 20))
PLAYER_SPRITE = (np.maximum(ROWS, COLUMNS) < 3, (255, 230, 90))


def tile(screen: Pixels, cell: Cell) -> Pixels:
    """The part of `screen` that shows a cell, as a view."""
    top, left = cell[0] * TILE, cell[1] * TILE
    return screen[top : top + TILE, left : left + TILE]


def draw(screen: Pixels, cell: Cell, sprite: tuple[NDArray[np.bool_], tuple[int, ...]]) -> None:
    shape, colour = sprite
    tile(screen, cell)[shape] = colour


def moved(cell: Cell, action: int) -> Cell:
    """A move off the board goes nowhere."""
    row, column = cell[0] + MOVES[action][0], cell[1] + MOVES[action][1]
    return (row, column) if 0 <= row < SIDE and 0 <= column < SIDE else cell


class Gems(gymnasium.Env[Pixels, int]):
    """A gem gives 1, and each step that ends on lava costs 1. The last gem ends the episode."""

    def __init__(self, render_mode: str | None = None) -> None:
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 6}
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Box(0, 255, (64, 64, 3), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(len(MOVES))
        chequers = (np.indices((SIDE * TILE, SIDE * TILE)) // TILE).sum(axis=0) % 2
        self.floor: Pixels = np.array(FLOOR_COLOURS, np.uint8)[chequers]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Pixels, dict[str, Any]]:
        super().reset(seed=seed)
        places = self.np_random.choice(SIDE * SIDE, 1 + GEMS + LAVA, replace=False)
        self.player, *others = (divmod(int(place), SIDE) for place in places)
        self.gems, self.lava = set(others[:GEMS]), set(others[GEMS:])
        self.steps = 0
        # All but the player is drawn once, so that a step has little to draw.
        self.board = self.floor.copy()
        for cell in others:
            draw(self.board, cell, GEM_SPRITE if cell in self.gems else LAVA_SPRITE)
        return self.screen(), {}

    def step(self, action: int) -> tuple[Pixels, float, bool, bool, dict[str, Any]]:
        self.player = moved(self.player, action)
        self.steps += 1
        reward = -1.0 if self.player in self.lava else 0.0
        if self.player in self.gems:
            self.gems.remove(self.player)
            tile(self.board, self.player)[:] = tile(self.floor, self.player)
            reward = 1.0
        return self.screen(), reward, not self.gems, self.steps >= MAX_STEPS, {}

    def screen(self) -> Pixels:
        screen = self.board.copy()
        draw(screen, self.player, PLAYER_SPRITE)
        return screen

    def render(self) -> Any:
        return self.screen().repeat(4, axis=0).repeat(4, axis=1)


def random_move(game: Gems) -> int:
    return int(game.np_random.integers(len(MOVES)))


def scripted_move(game: Gems) -> int:
    """The first move of the shortest path to a gem that crosses no lava, if there is one."""
    paths = deque((moved(game.player, action), action) for action in range(len(MOVES)))
    closed = game.lava | {game.player}
    while paths:
        cell, first = paths.popleft()
        if cell in game.gems:
            return first
        if cell not in closed:
            closed.add(cell)
            paths.extend((moved(cell, action), first) for action in range(len(MOVES)))
    return min(range(len(MOVES)), key=lambda action: moved(game.player, action) in game.lava)


def mean_return(choose: Callable[[Gems], int], episodes: int = 1000) -> float:
    game, total = Gems(), 0.0
    for seed in range(episodes):
        game.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            _, reward, terminated, truncated, _ = game.step(choose(game))
            total += reward
    return total / episodes


if __name__ == "__main__":
    print(f"Random: {mean_return(random_move):.2f}. Scripted: {mean_return(scripted_move):.2f}.")
