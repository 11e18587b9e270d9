"""Chooses the learner for the installed torch, without importing that. As a script, becomes it."""

import ctypes
import glob
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from typing import NamedTuple

PROGRAMS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin")
REBUILD = (
    "build Greenroom for it, with: pip install --force-reinstall --no-deps --no-cache-dir git+URL"
)
BAD_USAGE = 2


class NoLearnerError(Exception):
    pass


class Learner(NamedTuple):
    program: str
    variables: dict[str, str]


def has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def built_for() -> list[str]:
    names = (re.fullmatch(r"greenroom-learner-(.*)-cpu", name) for name in os.listdir(PROGRAMS))
    return sorted(name[1] for name in names if name)


def library_variables(torch: str) -> dict[str, str]:
    """NVIDIA's libraries are packages of their own, most often beside torch."""
    folders = [os.path.join(torch, "lib")]
    for packages in [os.path.dirname(torch), *sys.path]:
        folders += sorted(glob.glob(os.path.join(glob.escape(packages), "nvidia/*/lib")))
    own = os.environ.get("LD_LIBRARY_PATH", "")
    return {
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, dict.fromkeys([*folders, own]))),
        "GREENROOM_OWN_LIBRARY_PATH": own,
    }


def choose(gpu: bool) -> Learner:
    """Without `gpu`, it is the learner that loads none of CUDA's large libraries."""
    versions = built_for()
    install = f"run: {sys.executable} -m pip install 'torch=={versions[-1]}.*'"
    has = f"this Greenroom has learners for torch {' and '.join(versions)}"
    found = find_spec("torch")
    if not found or not found.origin:
        raise NoLearnerError(f"a learner needs torch, and there is none; {has}, so {install}")
    torch = os.path.dirname(found.origin)
    about: dict[str, str] = {}
    with open(os.path.join(torch, "version.py"), "rb") as file:
        exec(file.read(), about)
    version = ".".join(about["__version__"].split(".")[:2])
    if version not in versions:
        raise NoLearnerError(
            f"torch {about['__version__']} is installed, and {has}. Either {REBUILD}; or {install}"
        )

    program = os.path.join(PROGRAMS, f"greenroom-learner-{version}-cpu")
    variables = library_variables(torch)
    if gpu and (cuda := about.get("cuda")):
        with_cuda = f"{program.removesuffix('cpu')}cuda{cuda.partition('.')[0]}"
        if os.path.exists(with_cuda):
            program = with_cuda
        else:
            fault = f"this Greenroom has no learner for torch {version} with CUDA {cuda}; {REBUILD}"
            variables["GREENROOM_CUDA_FAULT"] = fault

    # With this variable, the loader only lists what it would load.
    listing = os.environ | variables | {"LD_TRACE_LOADED_OBJECTS": "1"}
    loads = subprocess.run([program], env=listing, capture_output=True).stdout.decode("latin-1")
    if missing := sorted(set(re.findall(r"(\S+) => not found", loads))):
        raise NoLearnerError(
            f"the torch in {torch} is not whole, since it lacks {', '.join(missing)};"
            " install it again, with its dependencies"
        )
    return Learner(program, variables)


def choose_or_exit() -> Learner:
    try:
        return choose(gpu=has_nvidia_driver())
    except NoLearnerError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_USAGE)


if __name__ == "__main__":
    chosen = choose_or_exit()
    os.execve(chosen.program, [chosen.program, *sys.argv[1:]], os.environ | chosen.variables)
