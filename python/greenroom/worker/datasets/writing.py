"""The job of writing episodes to a Minari dataset, each as it comes.

Greenroom                                        The worker
{"dataset", "spaces", "gym_id", "limit"}         (empty) it can be written
{}, and an episode's columns in order of name    (empty)
(empty) that is all                              {"folder"} the dataset is whole
"""

from __future__ import annotations

import dataclasses
import os
import re
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from ..channel import SetupError, fail, receive, receive_json, send
from ..columns import action_reader
from .episodes import MASK
from .sources import minari
from .spaces import Entry, dtype_of, nested, shape_of, space_of

_OUTCOMES = [{"name": "reward", "dtype": "float32"}, {"name": "terminated", "dtype": "uint8"}]
_OUTCOMES.append({"name": "truncated", "dtype": "uint8"})


def _received(spaces: dict[str, list[Entry]], action_space: Any) -> Iterator[Any]:
    entries = [*spaces["observations"], *spaces["actions"], *_OUTCOMES]
    entries.sort(key=lambda entry: entry["name"])
    send()
    while (message := receive()) is not None:
        arrays = {
            entry["name"]: np.frombuffer(blob, dtype_of(entry)).reshape(-1, *shape_of(entry))
            for entry, blob in zip(entries, message[1:])
        }
        mask = arrays.pop(MASK, None)
        yield minari("data_collector").EpisodeBuffer(
            observations=nested("obs", arrays),
            actions=action_reader("action", action_space, arrays)(slice(None)),
            rewards=arrays["reward"],
            terminations=arrays["terminated"] != 0,
            truncations=arrays["truncated"] != 0,
            infos={} if mask is None else {"action_mask": mask},
        )
        send()


def _name_environment(dataset: Any, gym_id: str, limit: int | None) -> None:
    """So that `recover_environment` works. Given to Minari at the start, it would be made."""
    entry = gymnasium.registry.get(gym_id)
    if entry is not None and isinstance(entry.entry_point, str):
        entry = dataclasses.replace(entry, max_episode_steps=limit or entry.max_episode_steps)
        dataset.storage.update_metadata({"env_spec": entry.to_json()})


def _write(request: dict[str, Any]) -> Path:
    name, spaces = request["dataset"], request["spaces"]
    if not re.fullmatch(r"([-\w]{2,}/)*[-\w]+-v\d+", name):
        raise SetupError(
            "a dataset's ID is NAME-vNUMBER or GROUP/NAME-vNUMBER, as in robot/demos-v0"
        )
    root = minari("storage").get_dataset_path()
    if (root / name).exists():
        raise SetupError(f"{root / name} exists; choose another version, or `minari delete` it")
    action_space = space_of("action", spaces["actions"])
    observed = [entry for entry in spaces["observations"] if entry["name"] != MASK]
    warnings.simplefilter("ignore")  # Minari asks for an author, and the like.
    # It is made out of sight, so that one that is cut off leaves nothing.
    with tempfile.TemporaryDirectory(prefix=".", dir=root) as hidden:
        os.environ["MINARI_DATASETS_PATH"] = hidden
        dataset = minari("utils").create_dataset_from_buffers(
            name,
            _received(spaces, action_space),
            observation_space=space_of("obs", observed),
            action_space=action_space,
            algorithm_name="Greenroom",
            jpeg_encoding=False,
        )
        _name_environment(dataset, request["gym_id"], request["limit"])
        os.environ["MINARI_DATASETS_PATH"] = str(root)
        namespaces, group = minari("namespace"), name.rpartition("/")[0]
        if group and group not in namespaces.list_local_namespaces():
            namespaces.create_namespace(group)
        Path(hidden, name).rename(root / name)
    return Path(root, name)


def main() -> None:
    try:
        send({"folder": str(_write(receive_json()))})
    except (SetupError, ImportError) as error:
        fail("setup", str(error))
    except OSError as error:
        fail("step", f"it cannot be written: {error}")
