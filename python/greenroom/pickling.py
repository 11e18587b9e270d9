"""Names the code that a config holds as Python objects, so that other processes can load it."""

from __future__ import annotations

import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from .errors import ConfigError
from .worker.importing import module_of_pickle

_PRINT_ENTRY = "import gymnasium, sys; print(gymnasium.registry.get(sys.argv[1]))"


def importable_name(factory: Any) -> str | None:
    """None unless it is at the top level of a file."""
    name, module = getattr(factory, "__qualname__", "?"), getattr(factory, "__module__", "?")
    home = sys.modules.get(module)
    if module == "__main__":
        spec, file = getattr(home, "__spec__", None), getattr(home, "__file__", "")
        module = spec.name if spec else Path(file).stem if os.path.isfile(file) else ""
    is_found = module and getattr(home, name, None) is factory
    return f"python:{module}:{name}" if is_found else None


def _pickled(code: Any, label: str, folder: Path) -> str:
    try:
        import cloudpickle

        data = cloudpickle.dumps(code)
    except Exception as error:
        raise ConfigError(f"{label} cannot be pickled for other processes: {error}") from error
    module = module_of_pickle(data)
    (folder / f"{module}.pickle").write_bytes(data)
    return f"python:{module}:{re.sub('[^0-9A-Za-z_.-]', '', label)}"


def name_factory(factory: Any, folder: Path) -> str:
    """One that cannot be imported is pickled into `folder`."""
    label = getattr(getattr(factory, "func", factory), "__name__", type(factory).__name__)
    return importable_name(factory) or _pickled(factory, label, folder)


def name_environment(name: str, folder: Path) -> str:
    """An ID that this process has registered with Gymnasium is pickled into `folder`."""
    gymnasium = sys.modules.get("gymnasium")
    entry = gymnasium.registry.get(name.removeprefix("gym:")) if gymnasium else None
    if gymnasium is None or entry is None:
        return name
    named = f"gym:{entry.id}"
    if str(entry.entry_point).startswith("ale_py."):  # Its ID calls for the usual preprocessing.
        return named
    fresh = subprocess.run(
        [sys.executable, "-c", _PRINT_ENTRY, entry.id], capture_output=True, text=True
    )
    if fresh.stdout.strip() == str(entry):
        return named
    if isinstance(entry.entry_point, str):
        creator = gymnasium.envs.registration.load_env_creator(entry.entry_point)
        entry = dataclasses.replace(entry, entry_point=creator)
    return _pickled(entry, entry.id.replace("/", "-"), folder)
