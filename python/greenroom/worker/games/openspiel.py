"""OpenSpiel's games."""

from __future__ import annotations

import random
import sys
from typing import Any

import gymnasium
import numpy as np

from ..channel import SetupError, fail
from .seat import DUE, TERMINATED, TRUNCATED, Agent, FlatSeat, Seat

CHANCE, SIMULTANEOUS, TERMINAL = -1, -2, -4  # Who is to play, if not one player.


def load_game(name: str, arguments: dict[str, Any]) -> Any:
    try:
        import pyspiel
    except ImportError as missing:
        fail("interpreter", f"{sys.executable} needs OpenSpiel (pip install open_spiel): {missing}")
    short = name.partition("(")[0]
    if short not in pyspiel.registered_names():
        raise SetupError(f"OpenSpiel has no game '{short}'; see pyspiel.registered_names()")
    if arguments and short != name:
        raise SetupError("give its parameters either in brackets or in env_args, and not in both")
    try:
        game = pyspiel.load_game(name, arguments) if arguments else pyspiel.load_game(name)
    except (pyspiel.SpielError, TypeError) as error:
        raise SetupError(f"OpenSpiel cannot load it: {error}") from None
    kind = game.get_type()
    if kind.dynamics == pyspiel.GameType.Dynamics.MEAN_FIELD:
        raise SetupError("it is a mean-field game, which has a population in place of agents")
    if not (kind.provides_information_state_tensor or kind.provides_observation_tensor):
        raise SetupError("it has neither an information state nor an observation as a tensor")
    return game


class SpielGame:
    """It is its own `env`, and is drawn as the text of its position."""

    def __init__(self, game: Any, honours_masks: bool) -> None:
        self.game, self.env, self.metadata = game, self, {"render_fps": 1}
        kind = game.get_type()
        self.in_turn = kind.dynamics.name == "SEQUENTIAL"
        self.constant_sum = kind.utility.name in ("ZERO_SUM", "CONSTANT_SUM")
        self.position = game.new_initial_state()
        tensor = "information_state" if kind.provides_information_state_tensor else "observation"
        self.tensor = f"{tensor}_tensor"
        shape = tuple(getattr(game, f"{self.tensor}_shape")())
        # With no bounds, a board counts as an image only where the config asks for convolutions.
        seen = gymnasium.spaces.Box(-np.inf, np.inf, shape, np.float32)
        choices: Any = gymnasium.spaces.Discrete(game.num_distinct_actions())
        if not honours_masks:
            raise SetupError("action_masks must stay on, since OpenSpiel takes only legal actions")
        self.agents = [
            Agent(f"player_{i}", seen, choices, "info") for i in range(game.num_players())
        ]
        self.random = random.Random(0)
        self.pass_chance()

    def attach(self, seats: list[Seat]) -> None:
        self.seats, self.flat = seats, [FlatSeat(seat) for seat in seats]

    def reset(self, seed: int | None) -> bool:
        if seed is not None:
            self.random.seed(seed)
        self.position = self.game.new_initial_state()
        self.paid = [0.0] * len(self.seats)
        return self.find_next()

    def step(self) -> bool:
        if self.player == SIMULTANEOUS:
            actions = [seat.action() if i in self.due else -1 for i, seat in enumerate(self.seats)]
            self.position.apply_actions(actions)
        else:
            self.position.apply_action(self.seats[self.player].action())
        return self.find_next()

    def pass_chance(self) -> int:
        """Returns who is to play then."""
        position = self.position
        while (player := position.current_player()) == CHANCE:
            left = self.random.random()
            for outcome, chance in position.chance_outcomes():  # noqa: B007
                left -= chance
                if left < 0:
                    break
            position.apply_action(outcome)
        return int(player)

    def find_next(self) -> bool:
        self.player = player = self.pass_chance()
        if (returns := self.position.returns()) != self.paid:
            for seat, total, paid in zip(self.seats, returns, self.paid):
                seat.pay(total - paid)
            self.paid = returns
        if player == TERMINAL:
            for seat in self.seats:
                seat.status[0] = TERMINATED
            return True
        if player == SIMULTANEOUS:
            self.due = [i for i in range(len(self.seats)) if self.position.legal_actions(i)]
        for i in self.due if player == SIMULTANEOUS else (player,):
            self.show(i, DUE)
        return False

    def show(self, i: int, status: int) -> None:
        numbers = getattr(self.position, self.tensor)(i)
        self.flat[i].show(status, numbers, self.position.legal_actions_mask(i))

    def cut(self) -> None:
        for i in range(len(self.seats)):
            self.show(i, TRUNCATED)

    def state(self) -> Any:
        read = getattr(self.position, self.tensor)
        return np.array([read(i) for i in range(len(self.agents))], np.float32).ravel()

    def render(self) -> Any:
        from PIL import Image, ImageDraw, ImageFont

        columns, rows, width, height = 48, 24, 7, 13  # Of characters, and of one in pixels.
        picture = Image.new("RGB", (columns * width, rows * height), "white")
        pen, font = ImageDraw.Draw(picture), ImageFont.load_default()
        for y, line in enumerate(str(self.position).splitlines()):
            for x, character in enumerate(line):
                pen.text(((x + 1) * width, (y + 1) * height), character, "black", font)
        return np.asarray(picture.resize((2 * picture.width, 2 * picture.height)))
