from __future__ import annotations

import functools
import json
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import PolicyError
from ..program import PathLike
from .agents import of_agent
from .archive import read_archive
from .heads import HEADS
from .leaves import Leaf, fitted, joined_mask, named_parts, nested
from .module import Module
from .ops import OPS, softmax
from .statistics import give_statistics

Array = Any
State = dict[str, Any]  # What a policy remembers, with a row for each environment.

_MASK = "obs/action_mask"
_PREVIOUS = "obs/previous_"
_PREVIOUS_REWARD = "obs/previous_reward"


def load_policy(
    path: PathLike,
    *,
    checkpoint: str | int = "latest",
    agent: Any = None,
    env: Any = None,
    normalized: bool = False,
    action_space: Any = None,
    seed: int | None = None,
) -> Policy:
    """Reads a policy file, or a run folder's "latest", "best" or numbered checkpoint.

    Of a game of several agents, it gives the policy of `agent`.

    Actions have the shapes, dtypes and bounds of the space that it was trained on, or else those of
    `action_space`.

    A policy that was trained behind a wrapper such as NormalizeObservation needs that wrapper's
    statistics. They are put into the wrappers of `env`, and frozen. Without `env`, `normalized`
    must say that the caller applies them.
    """
    file, numbered = Path(path), checkpoint not in ("latest", "best")
    if not file.is_dir():
        if checkpoint != "latest":
            raise ValueError("checkpoint needs a run folder, not a policy file")
    elif checkpoint == "latest":
        file /= "policy.safetensors"
    elif numbered and not str(checkpoint).isdecimal():
        raise ValueError(f"checkpoint must be 'latest', 'best' or a number, not {checkpoint!r}")
    else:
        name = f"{int(checkpoint):012d}" if numbered else checkpoint
        file /= f"checkpoints/{name}.safetensors"
    try:
        if not numbered:
            archive = read_archive(file, "greenroom.policy")
        else:
            with tempfile.TemporaryDirectory() as scratch:  # Only a file's metadata can be read.
                inner = Path(scratch, "policy")
                read_archive(file, "greenroom.checkpoint")[1]["policy"].tofile(inner)
                archive = read_archive(inner, "greenroom.policy")
        policy = Policy(*of_agent(*archive, agent), action_space, seed)
    except PolicyError as error:
        raise PolicyError(f"{file}: {error}") from None
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise PolicyError(f"{file} is damaged: {error!r}") from error
    if not normalized:
        give_statistics(policy.wrapper_statistics, env)
    return policy


def _find(kind: str, name: str, known: dict[str, Any]) -> Any:
    if name not in known:
        raise PolicyError(f"the {kind} '{name}' needs a newer greenroom package")
    return known[name]


class Policy:
    """Maps raw observations to the environment's actions. `load_policy` makes one."""

    def __init__(
        self, metadata: dict[str, str], weights: dict[str, Any], action_space: Any, seed: int | None
    ) -> None:
        description, spaces = json.loads(metadata["policy"]), json.loads(metadata["spaces"])
        self._observations = {entry["name"]: Leaf(entry) for entry in spaces["observations"]}
        self._actions = [Leaf(entry) for entry in spaces["actions"]]
        self._frame_stack: int = description.get("frame_stack", 1)
        self._state_size: int = description.get("state_size", 0)
        self.wrapper_statistics: dict[str, dict[str, Any]] = json.loads(
            metadata.get("wrapper_statistics") or "{}"
        )
        self._action_space = action_space
        self._random = np.random.default_rng(seed)

        def adds(option: str) -> bool:
            return bool(re.search(rf"^{option}: true$", metadata["environment"], re.MULTILINE))

        self._echoes = [_PREVIOUS + leaf.name for leaf in self._actions if adds("previous_action")]
        self._takes_reward = adds("previous_reward")
        added = {_MASK, *self._echoes, *[_PREVIOUS_REWARD] * self._takes_reward}
        self._given = [leaf for name, leaf in self._observations.items() if name not in added]

        by_node: dict[str, dict[str, Any]] = {}
        for name, weight in weights.items():
            if not np.isfinite(weight).all():
                raise PolicyError(f"'{name}' is not finite")
            owner, _, role = name.rpartition(".")
            by_node.setdefault(owner, {})[role] = weight
        self._nodes = []
        for node in description["graph"]:
            if node["op"] == "module":
                run: Any = Module(node, weights)
            else:
                named = {**node["attributes"], **by_node.get(node["outputs"][0], {})}
                run = functools.partial(_find("op", node["op"], OPS), **named)
            self._nodes.append((run, node["inputs"], node["outputs"]))
        self._heads = [
            (_find("head", head["distribution"], HEADS), head["parameters"])
            for head in description["heads"]
        ]

    def probabilities(self, observation: Any, action_masks: Any = None) -> Array:
        """The chance that `predict` takes each choice of a Discrete action, with no state."""
        if len(self._actions) > 1 or self._actions[0].kind != "discrete":
            raise ValueError("probabilities are for a policy with one Discrete action")
        values, batch, _ = self._evaluate(observation, None, None, action_masks, None)
        head, (name,) = self._heads[0]
        scores = values[name].astype(np.float64)
        is_greedy = head is HEADS["greedy"]
        chances = np.eye(scores.shape[1])[scores.argmax(-1)] if is_greedy else softmax(scores)
        return chances if batch else chances[0]

    def predict(
        self,
        observation: Any,
        state: State | None = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
        previous_reward: Any = None,
    ) -> tuple[Any, State | None]:
        """Returns the action, and the state to pass to the next call.

        `observation` is one as the environment gives it, or a batch of them. The state holds the
        memory, older frames and the previous action, and is None if the policy has none of those.
        It starts afresh if it is None, and wherever `episode_start` is true.

        A policy that was trained with masks needs `action_masks`, unless the observation has an
        `action_mask`. One trained with `previous_reward: true` needs the last step's reward.
        """
        values, batch, kept = self._evaluate(
            observation, state, episode_start, action_masks, previous_reward
        )
        actions = self._choose(values, deterministic)
        kept |= {name: action.copy() for name, action in zip(self._echoes, actions.values())}
        if self._action_space is not None:
            return fitted("action", actions, self._action_space, batch), kept or None
        for leaf in self._actions:
            if leaf.native:
                actions[leaf.name] = leaf.native.convert(actions[leaf.name])
        if not batch:
            actions = {name: action[0] for name, action in actions.items()}
        return nested("action", actions), kept or None

    def _evaluate(
        self,
        observation: Any,
        state: State | None,
        episode_start: Any,
        action_masks: Any,
        previous_reward: Any,
    ) -> tuple[dict[str, Array], tuple[int, ...], State]:
        """Returns the graph's values, the shape of the batch, and what it keeps of this step."""
        parts = named_parts("obs", observation, self._observations)
        inputs, batch = self._read(parts)
        size = batch[0] if batch else 1
        fresh = np.full(size, state is None)
        if episode_start is not None:
            fresh |= np.broadcast_to(np.ravel(episode_start), size).astype(bool)

        def recall(name: str, initial: Array) -> Array:
            if state is None:
                return initial
            if name not in state or state[name].shape != initial.shape:
                raise ValueError(f"that state is not from this policy and a batch of {size}")
            return np.where(fresh.reshape(-1, *[1] * (initial.ndim - 1)), initial, state[name])

        masks = parts.get(_MASK) if action_masks is None else action_masks
        if _MASK in self._observations:
            inputs[_MASK] = self._read_masks(masks, size)
        elif action_masks is not None:
            raise ValueError("this policy was trained without action masks")
        if self._takes_reward:
            if previous_reward is None and not fresh.all():
                raise ValueError("this policy needs previous_reward after an episode's first step")
            reward = np.ravel(0 if previous_reward is None else previous_reward)
            inputs[_PREVIOUS_REWARD] = np.where(fresh, 0, reward).astype(np.float32)[:, None]
        for name in self._echoes:
            none = self._observations[name].no_action()
            inputs[name] = recall(name, np.broadcast_to(none, (size, *none.shape)))

        kept: State = {}
        if self._frame_stack > 1:
            for name, frames in inputs.items():
                older = recall(f"history/{name}", frames[:, None].repeat(self._frame_stack - 1, 1))
                inputs[name] = np.concatenate([older, frames[:, None]], 1)
                kept[f"history/{name}"] = inputs[name][:, 1:]
        if self._state_size:
            inputs["state"] = recall("state", np.zeros((size, self._state_size), np.float32))
        values = self._run(inputs)
        if self._state_size:
            kept["state"] = values["next_state"]
        return values, batch, kept

    def _read(self, parts: dict[str, Any]) -> tuple[dict[str, Array], tuple[int, ...]]:
        """Returns the leaves as a batch, and the shape of the batch that they came as."""
        for leaf in self._given:
            if leaf.name not in parts:
                raise ValueError(f"the observation has no '{leaf.name}', only {', '.join(parts)}")
        arrays = [(leaf, np.asarray(parts[leaf.name])) for leaf in self._given]
        sizes = [leaf.batch_size(array) for leaf, array in arrays]
        size = None if None in sizes else sizes[0]
        if size == 0:
            raise ValueError("the batch of observations is empty")
        inputs = {leaf.name: leaf.batched(array, size or 1) for leaf, array in arrays}
        return inputs, () if size is None else (size,)

    def _read_masks(self, masks: Any, size: int) -> Array:
        if masks is None:
            raise ValueError("this policy was trained with masks, so it needs action_masks")
        flags = joined_mask(masks, size, "action", self._actions)
        counts = [count for leaf in self._actions for count in leaf.counts]
        if flags.shape[1] != sum(counts):
            raise ValueError(f"the mask has {flags.shape[1]} flags for {sum(counts)} choices")
        if not all(part.any(-1).all() for part in np.split(flags, np.cumsum(counts)[:-1], -1)):
            raise ValueError("the mask allows no action")
        return flags.astype(np.uint8)

    def _run(self, values: dict[str, Array]) -> dict[str, Array]:
        for run, inputs, outputs in self._nodes:
            results = run(*(values[name] for name in inputs))
            values.update(zip(outputs, results if len(outputs) > 1 else [results]))
        return values

    def _choose(self, values: dict[str, Array], deterministic: bool) -> dict[str, Array]:
        random = None if deterministic else self._random
        return {
            leaf.name: leaf.to_environment(head(leaf, random, *(values[name] for name in names)))
            for leaf, (head, names) in zip(self._actions, self._heads)
        }
