"""The twin of each head in policy/acting/heads.cc.

A head takes its leaf of the action, a generator, and its parameters. With no generator it takes the
likeliest action. A choice counts from 0, and a box's bounds are -1 and 1.
"""

from __future__ import annotations

from typing import Any, Callable, Optional

import numpy as np

from .leaves import Leaf

Array = Any
Random = Optional[np.random.Generator]
Head = Callable[..., Any]

HEADS: dict[str, Head] = {}
_LOG_STD_RANGE = (-5, 2)


def head(function: Head) -> Head:
    HEADS[function.__name__] = function
    return function


@head
def greedy(leaf: Leaf, random: Random, values: Array) -> Array:
    return values.argmax(-1)


@head
def categorical(leaf: Leaf, random: Random, logits: Array) -> Array:
    return (logits if random is None else logits + random.gumbel(size=logits.shape)).argmax(-1)


@head
def multi_categorical(leaf: Leaf, random: Random, logits: Array) -> Array:
    runs = np.split(logits, np.cumsum(leaf.counts)[:-1], -1)
    return np.stack([categorical(leaf, random, run) for run in runs], -1)


@head
def deterministic(leaf: Leaf, random: Random, action: Array) -> Array:
    return action


@head
def gaussian(leaf: Leaf, random: Random, mean: Array, log_std: Array) -> Array:
    if random is None:
        return mean
    return mean + np.exp(log_std) * random.standard_normal(mean.shape, np.float32)


@head
def squashed_gaussian(leaf: Leaf, random: Random, mean: Array, log_std: Array) -> Array:
    return np.tanh(gaussian(leaf, random, mean, log_std.clip(*_LOG_STD_RANGE)))
