"""The twin of each op in policy/ops/. docs/formats.md says what they compute.

Inputs have a batch dimension and are positional. Attributes and weights come by name.
"""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Array = Any  # numpy's own annotations lose track of arithmetic.
Op = Callable[..., Any]

OPS: dict[str, Op] = {}
MASKED_SCORE = np.float32(-1e9)
_ACTIVATIONS: dict[str, Op] = {"none": lambda x: x, "relu": lambda x: relu(x), "tanh": np.tanh}


def op(function: Op) -> Op:
    OPS[function.__name__] = function
    return function


def softmax(logits: Array) -> Array:
    masses = np.exp(logits - logits.max(-1, keepdims=True))
    return masses / masses.sum(-1, keepdims=True)


def _sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def _windows(image: Array, kernel: int, stride: int, padding: int, fill: float) -> Array:
    """[batch, height, width, kernel, kernel, channels]"""
    sides = (padding, padding)
    padded = np.pad(image, [(0, 0), sides, sides, (0, 0)], constant_values=fill)
    windows = sliding_window_view(padded, (kernel, kernel), (1, 2))
    return np.moveaxis(windows[:, ::stride, ::stride], 3, -1)


def _allowed(masks: Array, offset: int, size: int) -> Array:
    """Of a stack of masks the last counts, and one that allows nothing is ignored."""
    flags = masks.reshape(len(masks), -1, masks.shape[-1])[:, -1, offset : offset + size] != 0
    return flags | ~flags.any(-1, keepdims=True)


@op
def flatten(x: Array, *, scale: float) -> Array:
    return x.reshape(len(x), -1).astype(np.float32) * np.float32(scale)


@op
def one_hot(x: Array, *, count: int, start: int) -> Array:
    return (x[:, None] - start == np.arange(count)).astype(np.float32)


@op
def multi_hot(x: Array, *, counts: list[int], starts: list[int]) -> Array:
    indices = x.reshape(len(x), -1, len(counts)) - np.array(starts)
    choices = np.concatenate([np.arange(count) for count in counts])
    return (indices.repeat(counts, -1) == choices).reshape(len(x), -1).astype(np.float32)


@op
def concat(*vectors: Array) -> Array:
    return np.concatenate(vectors, -1)


@op
def image(x: Array, *, channels_last: bool, scale: float) -> Array:
    height, width, channels = x.shape[-3:] if channels_last else (*x.shape[-2:], 1)
    frames = x.reshape(len(x), -1, height, width, channels).astype(np.float32) * np.float32(scale)
    return np.moveaxis(frames, 1, 3).reshape(len(x), height, width, -1)


@op
def conv(
    x: Array,
    *,
    channels: int,
    kernel: int,
    stride: int,
    padding: int,
    activation: str,
    weight: Array,
    bias: Array,
) -> Array:
    sums = np.tensordot(_windows(x, kernel, stride, padding, 0), weight, ((3, 4, 5), (1, 2, 3)))
    return _ACTIVATIONS[activation](sums + bias)


@op
def max_pool(x: Array, *, kernel: int, stride: int, padding: int) -> Array:
    return _windows(x, kernel, stride, padding, -np.inf).max((3, 4))


@op
def lstm(x: Array, state: Array, *, weight: Array, bias: Array) -> tuple[Array, Array]:
    hidden, cell = np.split(state, 2, -1)
    admit, forget, emit, candidate = np.split(hidden @ weight + bias + x, 4, -1)
    cell = _sigmoid(forget + 1) * cell + _sigmoid(admit) * np.tanh(candidate)
    hidden = _sigmoid(emit) * np.tanh(cell)
    return hidden, np.concatenate([hidden, cell], -1)


@op
def mask(scores: Array, masks: Array, *, offset: int) -> Array:
    return np.where(_allowed(masks, offset, scores.shape[1]), scores, MASKED_SCORE)


@op
def dueling(value: Array, advantages: Array) -> Array:
    everything = np.ones((len(value), advantages.shape[1] // value.shape[1]))
    return masked_dueling(value, advantages, everything)


@op
def masked_dueling(value: Array, advantages: Array, masks: Array) -> Array:
    by_action = advantages.reshape(len(value), -1, value.shape[1])
    mean = by_action.mean(1, where=_allowed(masks, 0, by_action.shape[1])[..., None])
    return (by_action + (value - mean)[:, None]).reshape(advantages.shape)


@op
def relu(x: Array) -> Array:
    return np.maximum(x, 0)


@op
def add(x: Array, y: Array) -> Array:
    return x + y


@op
def add_relu(x: Array, y: Array) -> Array:
    return relu(x + y)


@op
def normalize(x: Array, *, clip: float, epsilon: float, mean: Array, variance: Array) -> Array:
    return ((x - mean) * (1 / np.sqrt(variance + np.float32(epsilon)))).clip(-clip, clip)


OPS["normalize_image"] = normalize


@op
def layer_norm(x: Array, *, activation: str, epsilon: float, gain: Array, bias: Array) -> Array:
    axes = tuple(range(1, x.ndim))
    centred = x - x.mean(axes, keepdims=True)
    standard = centred / np.sqrt(x.var(axes, keepdims=True) + np.float32(epsilon))
    return _ACTIVATIONS[activation](standard * gain + bias)


@op
def dense(x: Array, *, units: int, activation: str, weight: Array, bias: Array) -> Array:
    return _ACTIVATIONS[activation](x @ weight + bias)


@op
def expectation(logits: Array, *, atoms: int, support: Array) -> Array:
    return softmax(logits.reshape(len(logits), -1, atoms)) @ support


@op
def constant(x: Array, *, value: int, shape: list[int]) -> Array:
    return np.full((len(x), *shape), value, np.int64)


@op
def parameter(x: Array, *, size: int, value: Array) -> Array:
    return np.broadcast_to(value, (len(x), size))
