"""The returns that a RecordEpisodeStatistics counts, around a vector or in each of its members."""

from __future__ import annotations

import contextlib
import math
from typing import Any

import gymnasium
import numpy as np

from ..columns import info_number, scalar
from ..inspection.layers import innermost, members_have


class VectorReturns:
    """Keeps `returns` up to date. It is NaN where nothing counts them."""

    def __init__(self, env: Any, returns: Any) -> None:
        self.env, self.returns = env, returns
        self.in_members = members_have(env, "episode_returns")
        self.rewards: Any = None
        wrappers = getattr(gymnasium.wrappers, "vector", gymnasium.wrappers)
        self.around = innermost(env, wrappers.RecordEpisodeStatistics)
        if self.around is not None:
            # Its own sums go wrong after a same-step or a partial reset, so we add what it sees.
            step = self.around.step

            def watched_step(actions: Any) -> Any:
                result = step(actions)
                self.rewards = np.array(result[1], float).ravel()
                return result

            self.around.step = watched_step

    def note_reset(self, chosen: Any) -> None:
        self.returns[chosen] = math.nan if self.around is None else 0

    def note_step(self, stepping: Any) -> None:
        if self.around is not None:
            self.returns[stepping] += self.rewards[stepping]

    def note_end(self, i: int, info: Any, member: int | None, replaced: bool) -> None:
        """`member` is its place in `info`. If it is `replaced`, it has begun another episode."""
        if self.around is not None:
            return
        with contextlib.suppress(LookupError, TypeError, ValueError):  # The key may be the user's.
            self.returns[i] = info_number(info, "episode.r", member)
        if math.isnan(self.returns[i]) and self.in_members and not replaced:
            self.returns[i] = scalar(self.env.unwrapped.get_attr("episode_returns")[i])
