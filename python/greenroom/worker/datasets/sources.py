"""Opens what `demonstrations` names. It downloads nothing, and makes no environment."""

from __future__ import annotations

import dataclasses
import importlib
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..channel import SetupError
from .episodes import PREFIX, Episode, Saved, by_name, file_name


@dataclasses.dataclass
class Source:
    episodes: Iterable[Episode]
    count: int
    spaces: tuple[Any, Any] | None  # Of the observation and the action, if it states them.


def minari(module: str) -> Any:
    """One of its modules."""
    try:
        return importlib.import_module(f"minari.{module}")
    except ImportError as missing:
        advice = 'needs `pip install "minari[hdf5]" pillow`'
        raise SetupError(f"{sys.executable} {advice}: {missing}") from None


def _folder_of(name: str) -> Path:
    if not name.startswith("minari:"):
        folder = Path(name).expanduser()
        advice = "; for a dataset's ID, write minari:ID"
    else:
        dataset = name.removeprefix("minari:")
        folder = minari("storage").get_dataset_path(dataset)
        advice = f"; `minari download {dataset}` fetches a hosted one"
    for data in (folder / "data", folder):
        if (data / "metadata.json").is_file():
            return data
    raise SetupError(f"there is no Minari dataset in {folder.absolute()}{advice}")


def _open_minari(folder: Path, fallback: tuple[Any, Any] | None) -> Source:
    storage_class = minari("dataset.minari_storage").MinariStorage
    metadata = storage_class.read_raw_metadata(folder)
    if "observation_space" in metadata and "action_space" in metadata:
        storage = storage_class.read(folder)
        spaces = storage.observation_space, storage.action_space
    else:  # `read` would make the environment that the file names, which may be any code.
        spaces = None
        storage = minari("dataset._storages").get_minari_storage(metadata["data_format"])(
            folder, *(fallback or (None, None)), jpeg_encoding=metadata.get("jpeg_encoding", True)
        )
    count = int(metadata["total_episodes"])
    return Source(map(by_name, storage.get_episodes(range(count))), count, spaces)


def open_source(name: str, folders: list[str], fallback: tuple[Any, Any] | None) -> Source:
    """`folders` may hold a Python caller's episodes. `fallback` has the environment's spaces."""
    if not name.startswith(PREFIX):
        return _open_minari(_folder_of(name), fallback)
    files = (Path(folder, file_name(name)) for folder in [*folders, "."])
    file = next((file for file in files if file.is_file()), None)
    if file is None:
        raise SetupError(f"{file_name(name)}, from the run's pickles/, is not there")
    saved = Saved(file)
    return Source(saved, len(saved), None)
