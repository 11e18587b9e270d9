"""One vector environment, whose members can only step together, made to obey a move for each.

Greenroom resets an environment in the exchange after its episode's last step, while the others
step. That is just what next-step auto-reset does. In the other modes the member steps along in an
episode that is thrown away, and is then reset alone.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .channel import SetupError
from .columns import (
    RESET,
    STEP,
    Arrays,
    action_reader,
    info_number,
    observation_leaves,
    seed_globals,
)
from .masks import MaskReader, flatten_mask, from_method, refuse_late_mask, write_mask
from .spaces import MASK, choice_counts, describe_space
from .vector_kinds import DISABLED, NEXT_STEP, SAME_STEP, VectorKind


def member(batched: Any, i: int) -> Any:
    """One member's part of a vector's observation, or of a value in its info."""
    if isinstance(batched, dict):
        return {key: member(part, i) for key, part in batched.items() if str(key)[:1] != "_"}
    if isinstance(batched, tuple):
        return tuple(member(part, i) for part in batched)
    return batched[i]


class Vector:
    """`arrays` has rows for its first members. Any others are spare, and always idle."""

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
        self.size, self.used = kind.size, len(arrays["move"])
        self.leaves = observation_leaves(kind.observation_space, arrays)
        self.action_leaves = describe_space("action", kind.action_space)
        self.actions = {
            name: np.zeros((self.size, *arrays[name].shape[1:]), arrays[name].dtype)
            for name in (leaf["name"] for leaf in self.action_leaves)
        }
        self.read_actions = action_reader("action", kind.action_space, self.actions)
        self.counts = choice_counts(kind.action_space)
        self.masks: Any = None  # The members' latest, as the vector gave them.
        self.steps = np.zeros(self.size, np.int64)
        self.ended = np.zeros(self.size, bool)  # By the vector's own account, in its last step.
        self.astray = np.ones(self.size, bool)  # It has moved on from what Greenroom last saw.

    def advance(self) -> None:
        stepping, resetting = np.zeros((2, self.size), bool)
        stepping[: self.used] = self.arrays["move"] == STEP
        resetting[: self.used] = self.arrays["move"] == RESET
        for name in ("reward", "terminated", "truncated"):
            self.arrays[name][:] = 0
        if (stepping & self.astray).any():
            raise RuntimeError("a member of a vector environment cannot wait while others step")
        if stepping.any():
            resetting = self.step(stepping, resetting)
        if resetting.any():
            in_episode = stepping | ~(self.astray | self.ended | resetting)
            self.reset(resetting, alone=bool(in_episode.any()))

    def step(self, stepping: Any, resetting: Any) -> Any:
        """Returns those of `resetting` that are still to be reset."""
        kind = self.kind
        if kind.mode == DISABLED and self.ended.any():
            self.note_masks(*kind.reset_some(self.ended, [None] * self.size))
        self.choose_actions(stepping)
        observations, rewards, terminated, truncated, info = kind.step(
            self.read_actions(slice(None))
        )
        self.note_masks(observations, info)
        # Where no member can be reset alone, a same-step episode starts after its idle step.
        anew = resetting & self.ended
        if kind.mode != NEXT_STEP and kind.resets_some:
            anew[:] = False
        terminated, truncated = (np.reshape(x, self.size) != 0 for x in (terminated, truncated))
        self.ended = terminated | truncated
        self.astray = ~(stepping | anew)
        self.steps = np.where(stepping, self.steps + 1, 0)
        if self.limit:
            truncated |= self.steps == self.limit
        for name, values in (
            ("reward", np.reshape(rewards, self.size)),
            ("terminated", terminated),
            ("truncated", truncated),
        ):
            np.copyto(self.arrays[name], values[: self.used], "unsafe", stepping[: self.used])

        final = stepping & (terminated | truncated)
        replaced = stepping & self.ended & (kind.mode == SAME_STEP)
        self.observe(np.flatnonzero(~self.astray & ~replaced), observations, final)
        for i in np.flatnonzero(final).tolist():
            if replaced[i]:
                self.observe_final(i, info)
            else:
                self.arrays["info"][i] = [info_number(info, name, i) for name in self.log_info]
        return resetting & ~anew

    def reset(self, chosen: Any, alone: bool) -> None:
        seeds = [None] * self.size
        for i in np.flatnonzero(chosen[: self.used] & (self.arrays["seed"] >= 0)).tolist():
            seeds[i] = seed = self.arrays["seed"].item(i)
            seed_globals(seed)
        if not alone:
            observations, info = self.kind.reset_all(seeds)
            self.ended[:], self.astray[:] = False, True
        elif self.kind.resets_some:
            observations, info = self.kind.reset_some(chosen, seeds)
        else:
            raise SetupError("this vector environment cannot reset one member while others go on")
        self.note_masks(observations, info, chosen if alone else None)
        self.observe(np.flatnonzero(chosen), observations, np.zeros(self.size, bool))
        self.ended[chosen] = self.astray[chosen] = False
        self.steps[chosen] = 0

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

    def choose_actions(self, stepping: Any) -> None:
        """A member that only steps along gets its first legal choices, and numbers nearest 0."""
        for name, array in self.actions.items():
            array[: self.used] = self.arrays[name]
        for i in np.flatnonzero(~stepping).tolist():
            choices = [0] * len(self.counts)
            if self.masks is not None and self.masks[i] is not None:
                flags = flatten_mask(self.masks[i], self.kind.action_space)
                parts = np.split(flags != 0, np.cumsum(self.counts)[:-1])
                choices = [int(part.argmax()) for part in parts]
            for leaf in self.action_leaves:
                row = self.actions[leaf["name"]][i, ...]
                if leaf["kind"] == "box":
                    low, high = (np.array(leaf[key], float) for key in ("low", "high"))
                    row.flat = np.fmin(np.fmax(0, low), high)
                else:
                    row.flat = np.add(leaf.get("starts") or leaf["start"], choices[: row.size])
                    del choices[: row.size]

    def observe(self, rows: Any, observations: Any, final: Any) -> None:
        picks = slice(self.used) if len(rows) == self.used else rows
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
            numbers = [info_number(ending, name, i) for name in self.log_info]
            ending = member(ending, i)
        else:
            ending = ending[i]
            numbers = [info_number(ending, name) for name in self.log_info]
        self.arrays["info"][i] = numbers
        for leaf in self.leaves:
            leaf.write(i, observation)
        if self.read_mask is not None:
            late = self.read_mask is from_method  # It would tell of the new episode.
            mask = None if late else self.read_mask(self.kind.env, observation, ending)
            write_mask(mask, self.kind.action_space, self.arrays[MASK][i], True)
