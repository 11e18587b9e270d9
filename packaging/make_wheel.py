"""`./run wheel`: scikit-build-core builds the wheel, and auditwheel adds the libraries."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from libraries import add_libraries
from scikit_build_core.build import build_wheel
from torches import REQUIREMENT_VARIABLE, Torch, read_torches, requirement

ROOT = Path(__file__).resolve().parent.parent


def newest_torch(python_version: str | None) -> str:
    """In pip's own index, so that a mirror is respected."""
    command = [sys.executable, "-m", "pip", "index", "versions", "--json", "torch"]
    command += [f"--python-version={python_version}"] if python_version else []
    listing = subprocess.run(command, stdout=subprocess.PIPE)
    if listing.returncode != 0:
        raise ValueError("pip could not find the newest torch; name the versions with --torch")
    return ".".join(json.loads(listing.stdout)["latest"].split(".")[:2])


def make(torches: list[Torch], checks: bool, output: Path) -> Path:
    os.chdir(ROOT)
    os.environ[REQUIREMENT_VARIABLE] = requirement(torches)
    variables = {
        "TORCHES": [torch.source for torch in torches],
        "VERSIONS": [torch.version for torch in torches],
        "COMPONENTS": ["wheel", "wheel_checks"] if checks else ["wheel"],
    }
    settings = {f"cmake.define.{name}": ";".join(items) for name, items in variables.items()}
    with tempfile.TemporaryDirectory() as scratch:
        bare = Path(scratch, build_wheel(scratch, settings))
        whole = add_libraries(bare, Path(scratch, "whole"))
        output.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(whole, output / whole.name))


def main() -> None:
    usual = os.environ["USUAL_TORCH"]
    parser = argparse.ArgumentParser(prog="./run wheel", description="Builds Greenroom's wheel.")
    parser.add_argument(
        "--torch",
        default=f"{usual},newest",
        metavar="VERSION,...",
        help="a learner for each: a version, 'newest', or a torch's folder (%(default)s)",
    )
    parser.add_argument(
        "--output", type=Path, default=ROOT / "dist", metavar="DIR", help="in place of dist/"
    )
    parser.add_argument("--python-version", metavar="3.N", help="that 'newest' must support")
    parser.add_argument("--checks", action="store_true", help="add tools/gpu-check's programs")
    arguments = parser.parse_args()
    try:
        sources = arguments.torch.split(",")
        if "newest" in sources:
            sources[sources.index("newest")] = newest_torch(arguments.python_version)
        torches = read_torches(sources)
        if arguments.checks and len(torches) > 1:
            raise ValueError("--checks is for one torch")
    except ValueError as error:
        parser.exit(2, f"error: {error}\n")
    wheel = make(torches, arguments.checks, arguments.output.absolute())
    versions = " and ".join(torch.version for torch in torches)
    print(f"Wrote {wheel} ({wheel.stat().st_size / 2**20:.1f} MiB), for torch {versions}")


if __name__ == "__main__":
    main()
