"""Finds the function or class that a config names as MODULE:FACTORY."""

from __future__ import annotations

import hashlib
import importlib
import os
import pickle
import re
import sys
from pathlib import Path
from typing import Any

from .channel import SetupError


def module_of_pickle(data: bytes) -> str:
    """The name by which a config knows it. Its file has that name, and `.pickle`."""
    return f"pickled_{hashlib.sha256(data).hexdigest()[:32]}"


def open_python_path(request: dict[str, Any]) -> None:
    """A run that knows where its code is takes nothing from the working folder in its place."""
    sys.path[:0] = request["python_path"] or [os.getcwd()]
    sys.path.append(os.getcwd())


def _unpickled(module_name: str, folders: list[str]) -> Any:
    name = f"{module_name}.pickle"
    file = next((path for folder in folders if (path := Path(folder, name)).is_file()), None)
    if file is None:
        raise SetupError(f"{name}, from the run's pickles/, must be there or in {os.getcwd()}")
    data = file.read_bytes()
    if module_of_pickle(data) != module_name:
        raise SetupError(f"{file} has been changed since the run stored it")
    return pickle.loads(data)


def imported(target: str, request: dict[str, Any]) -> Any:
    """Something to call, or from a pickle, perhaps an entry of Gymnasium's registry."""
    module_name, _, factory_name = target.partition(":")
    if not module_name or not factory_name:
        raise SetupError("write it as python:MODULE:FACTORY")
    if re.fullmatch("pickled_[0-9a-f]{32}", module_name):
        return _unpickled(module_name, [*request["pickles"], os.getcwd()])
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not (module_name + ".").startswith(f"{error.name}."):
            raise
        folders = ", ".join(dict.fromkeys([*request["python_path"], os.getcwd()]))
        raise SetupError(
            f"{sys.executable} finds no module '{module_name}' in {folders} or on PYTHONPATH"
        ) from None
    factory = getattr(module, factory_name, None)
    if not callable(factory):
        raise SetupError(f"module '{module_name}' has no function or class '{factory_name}'")
    return factory
