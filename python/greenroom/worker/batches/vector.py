"""One vector environment, whose members can only step together, made to obey a move for each.

With next-step auto-reset, a member's reset is its part in the vector's next step. In the other
modes Greenroom asks for resets in an exchange of their own, as `Coupling` in envs/environment.h
says. Either way, every action comes from Greenroom.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..channel import SetupError
from ..columns import (
    RESET,
    STEP,
    Arrays,
    action_reader,
    add_info,
    info_number,
    observation_leaves,
    seed_globals,
)
from ..inspection.masks import MaskReader, from_method, refuse_late_mask, write_mask
from ..inspection.spaces import MASK
from .vector_kinds import NEXT_STEP, SAME_STEP, VectorKind
from .vector_returns import VectorReturns


def member(batched: Any, i: int) -> Any:
    """One member's part of a vector's observation, or of a value in its info."""
    if isinstance(batched, dict):
        return {key: member(part, i) for key, part in batched.items() if str(key)[:1] != "_"}
    if isinstance(batched, tuple):
        return tuple(member(part, i) for part in batched)
    return batched[i]


class Vector:
    """`arrays` has a row for each member."""

    def __init__(
        self,
        kind: VectorKind,
        read_mask: MaskReader | None,
        arrays: Arrays,
        request: dict[str, Any],
    ) -> None:
        self.kind, self.read_mask, self.arrays = kind, read_mask, arrays
        self.limit: int = request["max_episode_steps"]
        self.looks_for_mask: bool = request["action_masks"]
        if self.limit:
            kind.lift_time_limits(self.limit)
        self.log_info: list[str] = request["log_info"]
        self.summed: list[str] = request["log_info_sum"]
        self.size = kind.size
        self.sums = np.full((self.size, len(self.summed)), np.nan)
        self.leaves = observation_leaves(kind.observation_space, arrays)
        self.read_actions = action_reader("action", kind.action_space, arrays)
        self.returns = VectorReturns(kind.env, arrays["recorded_return"])
        self.masks: Any = None  # The members' latest, as the vector gave them.
        self.observations: Any = None  # Of its last step.
        self.steps = np.zeros(self.size, np.int64)
        self.ended = np.zeros(self.size, bool)  # By the vector's own account, in its last step.

    def advance(self) -> None:
        stepping, resetting = self.arrays["move"] == STEP, self.arrays["move"] == RESET
        for name in ("reward", "terminated", "truncated"):
            self.arrays[name][:] = 0
        if stepping.any():
            if not (stepping | (resetting & (self.kind.mode == NEXT_STEP))).all():
                raise RuntimeError("a member of a vector environment cannot wait while others step")
            anew = resetting & self.ended
            self.step(stepping, anew)
            if not self.kind.needs_our_reset():
                resetting &= ~anew
        if resetting.any():
            self.reset(resetting)

    def step(self, stepping: Any, anew: Any) -> None:
        """Those that are `anew` reset themselves in this step."""
        kind = self.kind
        observations, rewards, terminated, truncated, info = kind.step(
            self.read_actions(slice(None))
        )
        self.observations = observations
        self.note_masks(observations, info)
        self.returns.note_reset(anew)
        self.returns.note_step(stepping)
        terminated, truncated = (np.reshape(x, self.size) != 0 for x in (terminated, truncated))
        self.ended = terminated | truncated
        self.steps = np.where(stepping, self.steps + 1, 0)
        if self.limit:
            truncated |= self.steps == self.limit
        for name, values in (
            ("reward", np.reshape(rewards, self.size)),
            ("terminated", terminated),
            ("truncated", truncated),
        ):
            np.copyto(self.arrays[name], values, "unsafe", stepping)

        final = stepping & (terminated | truncated)
        replaced = self.ended & (kind.mode == SAME_STEP)
        for i in np.flatnonzero(stepping & ~replaced).tolist() if self.summed else ():
            add_info(self.sums[i], self.summed, info, i)
        self.observe(np.flatnonzero((stepping | anew) & ~replaced), observations, final)
        for i in np.flatnonzero(final).tolist():
            if replaced[i]:
                self.observe_final(i, info)
            else:
                self.note_end(i, info, i, replaced=False)

    def reset(self, chosen: Any) -> None:
        kind = self.kind
        seeds = [None] * self.size
        seeded = np.flatnonzero(chosen & (self.arrays["seed"] >= 0)).tolist()
        for i in seeded:
            seeds[i] = seed = self.arrays["seed"].item(i)
            seed_globals(seed)
        can_reset = chosen.all() or kind.resets_some
        is_due = (seeded and can_reset) or kind.needs_our_reset()
        if kind.mode == SAME_STEP and self.ended[chosen].all() and not is_due:
            observations = self.observations  # They have reset themselves.
        elif not can_reset:
            raise SetupError("this vector environment cannot reset one member while others go on")
        else:
            whole = chosen.all()
            observations, info = kind.reset_all(seeds) if whole else kind.reset_some(chosen, seeds)
            self.note_masks(observations, info, None if whole else chosen)
        self.observe(np.flatnonzero(chosen), observations, np.zeros(self.size, bool))
        self.returns.note_reset(chosen)
        self.ended[chosen] = False
        self.steps[chosen] = 0
        self.sums[chosen] = np.nan

    def note_masks(self, observations: Any, info: Any, chosen: Any = None) -> None:
        if self.read_mask is None:
            if self.looks_for_mask:
                refuse_late_mask(info)
            return
        batched = self.read_mask(self.kind.env, observations, info)
        if self.masks is None:
            self.masks = [None] * self.size
        for i in range(self.size):
            given = batched is not None and ("_action_mask" not in info or info["_action_mask"][i])
            if given and (chosen is None or chosen[i]):
                self.masks[i] = member(batched, i)
            elif chosen is None and "_action_mask" not in info:
                self.masks[i] = None

    def note_end(self, i: int, info: Any, place: int | None, replaced: bool) -> None:
        """`info` is the member's own, or one in which it has a `place`."""
        if replaced:
            add_info(self.sums[i], self.summed, info, place)
        last = [info_number(info, name, place) for name in self.log_info]
        self.arrays["info"][i] = [*last, *self.sums[i]]
        self.sums[i] = np.nan
        self.returns.note_end(i, info if self.ended[i] else None, place, replaced)

    def observe(self, rows: Any, observations: Any, final: Any) -> None:
        picks = slice(None) if len(rows) == self.size else rows
        for leaf in self.leaves:
            leaf.write_batch(picks, observations, self.size, picks)
        if self.read_mask is not None:
            for i in rows.tolist():
                write_mask(self.masks[i], self.kind.action_space, self.arrays[MASK][i], final[i])

    def observe_final(self, i: int, info: Any) -> None:
        """With same-step auto-reset, an episode's end is in the info."""
        finals = info.get("final_obs", info.get("final_observation"))
        if finals is None:
            raise ValueError("with same-step auto-reset, info must hold final_obs")
        observation, ending = member(finals, i), info.get("final_info", {})
        if isinstance(ending, dict):
            self.note_end(i, ending, i, replaced=True)
            ending = member(ending, i)
        else:
            ending = ending[i]
            self.note_end(i, ending, None, replaced=True)
        for leaf in self.leaves:
            leaf.write(i, observation)
        if self.read_mask is not None:
            late = self.read_mask is from_method  # It would tell of the new episode.
            mask = None if late else self.read_mask(self.kind.env, observation, ending)
            write_mask(mask, self.kind.action_space, self.arrays[MASK][i], True)
