"""For tests that need more than the project's environment. CI has it all, and skips nothing."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest

# Where tests/*/install put the programs that do not come from the system's packages.
TOOLS = (
    Path(
        os.environ.get("GREENROOM_CACHE")
        or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "greenroom"
    )
    / "test-tools"
)


def lacks(reason):
    (pytest.fail if os.environ.get("GREENROOM_SKIP_NOTHING") else pytest.skip)(reason)


def need_root():
    if os.geteuid() != 0:
        lacks("needs root")


def need_program(name):
    """Returns its path."""
    folders = [*map(str, sorted(TOOLS.glob("*/bin"))), os.environ["PATH"], "/usr/sbin", "/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders)) or lacks(f"needs {name}")


def need_atari(environment):
    """Makes ale-py importable under the variables `environment`."""
    if (TOOLS / "atari/ale_py").exists():
        folders = [environment.get("PYTHONPATH"), str(TOOLS / "atari")]
    elif found := importlib.util.find_spec("ale_py"):
        folders = [environment.get("PYTHONPATH"), str(Path(found.origin).parents[1])]
    else:
        lacks("needs ale-py")
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))


def need_module(name, environment=None, tools="python"):
    """Makes it importable under the variables `environment`, or with none in this process."""
    # Most come uncompiled, and each process would compile them again.
    folder, compiled = TOOLS / tools, str(TOOLS / "compiled")
    if not (folder / name).exists():
        if not importlib.util.find_spec(name):
            lacks(f"needs {name}")
    elif environment is None:
        sys.path.append(str(folder))
        sys.dont_write_bytecode, sys.pycache_prefix = False, compiled
    else:
        folders = [environment.get("PYTHONPATH"), str(folder)]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
        environment |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": compiled}


def need_torch(environment=None):
    """Makes all that captures a module importable, as `need_module` does."""
    need_module("torch", environment, "torch")
    need_module("onnxscript", environment, "onnx")


def need_games(environment=None):
    """Makes PettingZoo, its games and OpenSpiel importable, as `need_module` does."""
    need_module("pettingzoo", environment, "games")


def need_onnx():
    """Returns the modules onnx and onnxruntime."""
    for name in ("onnx", "onnxruntime"):
        need_module(name, tools="onnx")
    return importlib.import_module("onnx"), importlib.import_module("onnxruntime")
