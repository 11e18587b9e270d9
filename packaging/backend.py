"""What pip calls to build from source: `./run wheel`, which installs all that the build needs."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from shutil import move

ROOT = Path(__file__).resolve().parent.parent
FIND_TORCH = """
from importlib.util import find_spec
found = find_spec("torch")
print(found.submodule_search_locations[0] if found and found.origin else "")
"""


class UnsupportedOperation(Exception):
    """PEP 517's way to decline."""


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("Greenroom is built from its repository, and has no sdist")


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    """For the setting `torch`, or else the torch that is installed, or else the newest."""
    # These are how pip hides the user's packages, and they suit only this interpreter.
    hiding = ("PYTHONPATH", "PYTHONNOUSERSITE", "PIP_BUILD_TRACKER")
    variables = {name: value for name, value in os.environ.items() if name not in hiding}
    torch = (config_settings or {}).get("torch") or subprocess.check_output(
        [sys.executable, "-c", FIND_TORCH], env=variables, text=True
    ).strip()
    with tempfile.TemporaryDirectory() as folder:
        command = [str(ROOT / "run"), "wheel", f"--torch={torch or 'newest'}", f"--output={folder}"]
        command.append(f"--python-version={sys.version_info.major}.{sys.version_info.minor}")
        if status := subprocess.run(command, env=variables).returncode:
            sys.exit(status)
        (wheel,) = Path(folder).iterdir()
        move(wheel, Path(wheel_directory, wheel.name))
    return wheel.name
