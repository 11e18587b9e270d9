"""A batch that is one vector environment, or several end to end."""

from __future__ import annotations

from typing import Any

from ..channel import SetupError
from ..columns import Arrays, reset_keywords
from ..inspection.ignoring import seen_spaces
from ..inspection.masks import find_mask
from ..inspection.spaces import describe
from .vector import Vector
from .vector_kinds import NEXT_STEP, VectorKind


class Vectors:
    why_no_states = "a vector environment cannot save one member's state"

    def __init__(self, kinds: list[VectorKind], request: dict[str, Any]) -> None:
        self.kinds, self.request = kinds, request
        first = kinds[0]
        for kind in kinds:
            kind.observation_space = seen_spaces([kind.observation_space], request)[0]
        self.observation_space, self.action_space = first.observation_space, first.action_space
        spaces = describe(self.observation_space, self.action_space)
        if any(describe(kind.observation_space, kind.action_space) != spaces for kind in kinds[1:]):
            raise SetupError("the factory's environments differ in their spaces")
        if request["max_episode_steps"] and not first.resets_some:
            raise SetupError(
                "max_episode_steps needs a vector that can reset one member alone; "
                "give this one a time limit of its own"
            )
        self.size = sum(kind.size for kind in kinds)
        self.gives_options = False
        self.follow_options()
        apart = any(kind.mode != NEXT_STEP or kind.needs_our_reset() for kind in kinds)
        self.coupling = "resets_apart" if apart else "lockstep"
        self.read_mask = None
        if request["action_masks"]:
            self.read_mask = find_mask(
                first.env, self.observation_space, self.action_space, reset_keywords(request)
            )

    @property
    def envs(self) -> list[Any]:
        return [kind.env for kind in self.kinds]

    def follow_options(self) -> None:
        if self.request["reset_options"] and not self.gives_options:
            self.gives_options = True
            for kind in self.kinds:
                kind.give_options(lambda: reset_keywords(self.request))

    def attach(self, arrays: Arrays, first: int) -> None:
        self.first = first
        self.busy_with = arrays["busy_with"]
        self.vectors: dict[int, Vector] = {}  # By the index of its first member.
        start = 0
        for kind in self.kinds:
            rows = {name: array[start : start + kind.size] for name, array in arrays.items()}
            self.vectors[start] = Vector(kind, self.read_mask, rows, self.request)
            start += kind.size

    def where(self) -> str:
        return f"the vector that begins with environment {self.first + self.busy_with[0]}"

    def advance(self) -> None:
        for start, vector in self.vectors.items():
            self.busy_with[0] = start
            vector.advance()

    def render(self, i: int) -> tuple[Any, Any]:
        start = max(start for start in self.vectors if start <= i)
        kind = self.vectors[start].kind
        return kind.render(i - start), kind.env
