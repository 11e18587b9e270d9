"""The torches that a wheel is built for, and the dependency that admits just those."""

import os
import re
import runpy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# How make_wheel.py tells dynamic_metadata, which scikit-build-core calls.
REQUIREMENT_VARIABLE = "GREENROOM_TORCH_REQUIREMENT"


@dataclass(frozen=True, order=True)
class Torch:
    """Patch releases share a learner, as they share LibTorch's ABI."""

    major: int
    minor: int
    source: str  # A version on PyPI, or the folder of one that is installed.

    @staticmethod
    def read(source: str) -> "Torch":
        if "/" in source:
            folder = Path(source).absolute()
            if not (folder / "version.py").exists():
                raise ValueError(f"{folder} is not the folder of a torch: it has no version.py")
            version = runpy.run_path(str(folder / "version.py"))["__version__"]
            major, minor = version.split(".")[:2]
            return Torch(int(major), int(minor), str(folder))
        if not (match := re.fullmatch(r"(\d+)\.(\d+)(\.\d+)?", source)):
            raise ValueError(f"'{source}' is neither a version, such as 2.11, nor a torch's folder")
        return Torch(int(match[1]), int(match[2]), source)

    @property
    def version(self) -> str:
        return f"{self.major}.{self.minor}"


def read_torches(sources: Sequence[str]) -> list[Torch]:
    torches = sorted({Torch.read(source.strip()) for source in sources})
    versions = [torch.version for torch in torches]
    for torch in torches:
        if versions.count(torch.version) > 1:
            raise ValueError(f"a wheel has one learner for torch {torch.version}; name only one")
        if (torch.major, torch.minor) < (2, 10) or torch.major > 2:
            raise ValueError(f"Greenroom needs a torch 2 from 2.10 on, not {torch.version}")
    return torches


def requirement(torches: Sequence[Torch]) -> str:
    first, last = torches[0], torches[-1]
    gaps = sorted(set(range(first.minor, last.minor)) - {torch.minor for torch in torches})
    limits = [f">={first.version}", f"<{last.major}.{last.minor + 1}"]
    return "torch" + ",".join(limits + [f"!={first.major}.{minor}.*" for minor in gaps])


def dynamic_metadata(
    settings: Mapping[str, Any], _project: Mapping[str, Any]
) -> dict[str, list[str]]:
    return {"dependencies": [*settings["dependencies"], os.environ[REQUIREMENT_VARIABLE]]}
