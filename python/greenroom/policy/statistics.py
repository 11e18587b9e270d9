"""Hands the statistics that a policy's wrappers had in training to those of the caller."""

from __future__ import annotations

import json
import re
from typing import Any

# As Gymnasium and its copies name those of rewards. Any others may be of observations.
_OF_REWARDS = re.compile(r"(^|[/_])(ret|returns?|rew|rewards?)($|[/_])")
_MEMBERS = "members/"


def give_statistics(statistics: dict[str, dict[str, Any]], env: Any) -> None:
    needed = {name: each for name, each in statistics.items() if not _OF_REWARDS.search(name)}
    if not needed:
        return
    if env is None:
        raise ValueError(
            f"this policy was trained behind wrappers that keep statistics ({', '.join(needed)}),"
            " and new wrappers start without them; pass env=, wrapped as in training, or"
            " normalized=True if you apply the policy's wrapper_statistics yourself"
        )
    from ..worker.inspection.moments import write_moments  # It needs gymnasium.

    for name, moments in needed.items():
        # What was trained on a vector may be played on one environment, or the other way round.
        other = name.removeprefix(_MEMBERS) if name.startswith(_MEMBERS) else _MEMBERS + name
        names = [name] if other in needed else [name, other]
        if not any(write_moments([env], json.dumps({n: moments}).encode(), True) for n in names):
            raise ValueError(
                f"env has no wrapper with '{name}' of the shape that this policy was trained"
                " behind; wrap it as in training"
            )
