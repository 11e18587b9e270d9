"""The running statistics that wrappers such as NormalizeObservation keep.

They travel as JSON, {name: {"count", "mean", "var"}}, which stands for all of a batch's wrappers.
"""

from __future__ import annotations

import collections
import contextlib
import json
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..channel import SetupError
from .layers import layers, members_have

MOST_NUMBERS = 400_000  # Their text must fit a policy file's header.
# After so many samples, no more can move them. As a power of two, it rounds nothing.
FROZEN_COUNT = 2.0**53

Found = dict[str, list[Any]]  # By name, the one of each environment.


def _are_moments(value: Any) -> bool:
    """As Gymnasium's RunningMeanStd, and the many copies of it."""
    kinds = np.ndarray, numbers.Real
    with contextlib.suppress(Exception):  # It may be anything.
        return all(isinstance(vars(value)[name], kinds) for name in ("count", "mean", "var"))
    return False


@contextlib.contextmanager
def _find(envs: list[Any]) -> Iterator[Found]:
    """A vector's members may be in other processes, so theirs are copies, which are put back."""
    found: Found = collections.defaultdict(list)
    copies = []
    for env in envs:
        seen: collections.Counter[str] = collections.Counter()
        for layer in reversed(layers(env)):
            for name, value in getattr(layer, "__dict__", {}).items():
                if _are_moments(value):
                    seen[name] += 1
                    found[name if seen[name] == 1 else f"{name}/{seen[name]}"].append(value)
        for name in ("obs_rms", "return_rms"):
            if members_have(env, name):
                values = list(env.unwrapped.get_attr(name))
                if all(map(_are_moments, values)):
                    found[f"members/{name}"] += values
                    copies.append((env.unwrapped, name, values))
    yield found
    for vector, name, values in copies:
        vector.set_attr(name, values)


def _pooled(parts: list[Any]) -> dict[str, Any]:
    """Its count is that of one part, so that each can go on from it at the pace that it had."""
    counts = np.array([part.count for part in parts], float).reshape(len(parts))
    means = np.array([part.mean for part in parts], float)
    variances = np.array([part.var for part in parts], float)
    weights = counts if counts.any() else None
    mean = np.average(means, 0, weights)
    variance = np.average(variances + (means - mean) ** 2, 0, weights)
    return {"count": counts.mean(), "mean": mean.tolist(), "var": variance.tolist()}


def read_moments(envs: list[Any]) -> bytes:
    """Empty if there are none."""
    with _find(envs) as found:
        if sum(np.size(parts[0].mean) for parts in found.values()) > MOST_NUMBERS:
            raise SetupError(
                f"the wrappers' statistics cover over {MOST_NUMBERS:,} numbers, too many to keep "
                "with a policy; drop the wrapper, since Greenroom scales observations itself"
            )
        pooled = {name: _pooled(parts) for name, parts in found.items()}
    return json.dumps(pooled).encode() if pooled else b""


def write_moments(envs: list[Any], text: bytes, frozen: bool) -> set[str]:
    """Returns the names that a wrapper took."""
    taken = set()
    with _find(envs) as found:
        for name, given in json.loads(text).items():
            for part in found[name]:
                # A warm start may come from a task with other observations.
                if np.shape(part.mean) in ((), np.shape(given["mean"])):
                    dtype = np.result_type(np.asarray(part.mean).dtype, np.float32)
                    part.mean, part.var = (np.array(given[key], dtype) for key in ("mean", "var"))
                    part.count = FROZEN_COUNT if frozen else float(given["count"])
                    taken.add(name)
    return taken
