"""One agent's place in the shared arrays, and what a kind of game must provide."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..columns import Arrays, action_reader, add_info, observation_leaves, scalar
from ..inspection.masks import refuse_late_mask, write_mask
from ..inspection.spaces import MASK, choice_counts

DUE, TERMINATED, TRUNCATED = 1, 2, 3  # An agent's status, unless it waits.


class Agent(NamedTuple):
    name: str
    observation_space: Any
    action_space: Any
    mask_in: str | None  # "observation" or "info"


class Seat:
    """An agent of one environment. `arrays` are its own rows, under its leaves' names."""

    def __init__(self, agent: Agent, arrays: Arrays, looks_for_mask: bool) -> None:
        self.agent, self.looks_for_mask = agent, looks_for_mask
        self.leaves = observation_leaves(agent.observation_space, arrays)
        self.read_action = action_reader("action", agent.action_space, arrays)
        self.reward, self.status = arrays["reward"].data, arrays["status"].data
        self.mask: Any = arrays[MASK][0] if agent.mask_in else None
        self.mask_starts = np.cumsum([0, *choice_counts(agent.action_space)[:-1]])
        self.info: Any = None  # The last that it was given.
        self.summed: list[str] = []
        self.sums: list[float] = []  # Of those, over its infos since the reset.

    def action(self) -> Any:
        return self.read_action(0)

    def pay(self, reward: Any) -> None:
        self.reward[0] += reward if isinstance(reward, (float, int)) else scalar(reward)

    def show(self, status: int, observation: Any, info: Any) -> None:
        """An agent that leaves need not be shown anything."""
        self.status[0], self.info = status, info
        if self.summed:
            add_info(self.sums, self.summed, info)
        if observation is None and status != DUE:
            return
        try:
            for leaf in self.leaves:
                leaf.write(0, observation)
            if self.mask is not None:
                self.show_mask(observation if self.agent.mask_in == "observation" else info, status)
            elif info and self.looks_for_mask:
                refuse_late_mask(info)
        except ValueError as error:
            raise ValueError(f"agent {self.agent.name}: {error}") from None

    def show_mask(self, holder: Any, status: int) -> None:
        mask = (holder or {}).get("action_mask")
        write_mask(mask, self.agent.action_space, self.mask, final=status != DUE)
        if status == DUE and not np.maximum.reduceat(self.mask, self.mask_starts).all():
            raise ValueError("it is to act, and its action mask allows no action")


class FlatSeat:
    """A faster way in, for an observation that comes as a list of floats."""

    def __init__(self, seat: Seat) -> None:
        self.status = seat.status
        self.numbers = seat.leaves[0].rows.reshape(-1).data
        self.pack = struct.Struct(f"{len(self.numbers)}f").pack_into
        self.flags = None if seat.mask is None else seat.mask.data

    def show(self, status: int, numbers: Sequence[float], flags: Sequence[int]) -> None:
        self.status[0] = status
        self.pack(self.numbers, 0, *numbers)
        if self.flags is not None and flags:  # A player that is not to act may have none.
            self.flags[:] = bytes(flags)


class Game(Protocol):
    """One environment. It pays its seats, and shows those that are due or that leave."""

    in_turn: bool
    constant_sum: bool  # By its own word.
    agents: list[Agent]
    env: Any  # What renders, and has the metadata.

    def attach(self, seats: list[Seat]) -> None: ...

    def reset(self, seed: int | None) -> bool:
        """It and `step` return whether the game is over."""

    def step(self) -> bool: ...

    def cut(self) -> None:
        """After a step, truncates every agent that is still playing."""

    def state(self) -> Any:
        """A vector for a central critic. It may be called before `attach`."""
