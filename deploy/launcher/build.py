"""The programs and the libraries that they load, as a folder that runs on another machine.

The programs look in ../lib first. The C library and the GPU's driver are left to that machine.
"""

import hashlib
import os
import re
import runpy
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .errors import ClusterError, UsageError
from .programs import greenroom, run

MEMBER_PROGRAMS = ("greenroom", "greenroom-actor", "greenroom-replay")
LEARNER = "greenroom-learner"
HOSTS_OWN = re.compile(r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|cuda|nvidia-.*))\.so.*")
# These open others from their own folder as they run, which ldd cannot see.
OPENED_LATER = {
    # It is the programs that open oneDNN, which is installed beside their other kernels' library.
    "libhwy": r"libdnnl\.so\.\d+",
    "libmkl_core": r"libmkl_(def|mc3|avx\w*|vml_\w+)\.so\.\d+",
    "libmkl_rt": r"libmkl_(core|intel_lp64|intel_thread|gnu_thread|sequential)\.so\.\d+",
    "libtorch_cuda": r"lib(torch_cuda_linalg|caffe2_nvrtc)\.so|libnvrtc(-builtins)?\.so[.\d]+",
    "libnvrtc": r"libnvrtc-builtins\.so[.\d]+",
    "libcudnn": r"libcudnn_\w+\.so\.\d+",
}


@dataclass(frozen=True)
class Build:
    # By the names that they must have.
    programs: dict[str, Path]
    # Each file, and the names under which it is loaded.
    libraries: dict[Path, list[str]]

    @property
    def has_cuda(self) -> bool:
        return any(library.name.startswith("libtorch_cuda") for library in self.libraries)

    def copy_to(self, folder: Path, store: Path | None = None) -> None:
        """With a `store`, the libraries are links into it, and are copied there only once."""
        for part in ("bin", "lib"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        for name, program in self.programs.items():
            shutil.copy(program, folder / "bin" / name)
        for library, names in self.libraries.items():
            copy = folder / "lib" / names[0]
            stored = store / stored_name(library) if store else copy
            if not stored.exists():
                stored.parent.mkdir(exist_ok=True)
                shutil.copy(library, copy)
                copy.replace(stored)
            if store:
                try:
                    os.link(stored, copy)
                except OSError:
                    shutil.copy(stored, copy)
            for alias in names[1:]:
                copy.with_name(alias).symlink_to(copy.name)


def stored_name(library: Path) -> str:
    """Changes when the file does, and costs no reading of a gigabyte."""
    facts = library.stat()
    identity = f"{library} {facts.st_size} {facts.st_mtime_ns}"
    return f"{hashlib.sha256(os.fsencode(identity)).hexdigest()[:16]}-{library.name}"


def linked_by(file: Path, variables: list[str]) -> list[Path]:
    found = []
    listing = run(["env", *variables, "ldd", file])
    for name, place in re.findall(r"(?m)^\s*(\S+) => (.+?)(?: \(0x\w+\))?$", listing):
        if HOSTS_OWN.fullmatch(Path(name).name):
            continue
        if place == "not found":
            raise ClusterError(f"{file} needs {name}, which is missing; run ./run build")
        found.append(Path(place))
    return found


def find_learner(gpu: bool) -> tuple[Path, list[str]]:
    """The program, and the variables under which it finds its libraries. A wheel has several."""
    chooser = greenroom().parents[1] / "learner.py"
    if not chooser.exists():
        return greenroom().with_name(LEARNER), []
    wheel = runpy.run_path(str(chooser))
    try:
        program, variables = wheel["choose"](gpu)
    except wheel["NoLearnerError"] as error:
        raise UsageError(str(error)) from None
    if fault := variables.get("GREENROOM_CUDA_FAULT"):
        raise UsageError(f"{fault}. To train without a GPU, set device=cpu")
    return Path(program), [f"{name}={value}" for name, value in variables.items()]


@cache
def find_build(learner: bool, gpu: bool = True) -> Build:
    """Without the learner, it has no LibTorch. Without `gpu`, a wheel's has little of CUDA."""
    programs = {name: greenroom().with_name(name) for name in MEMBER_PROGRAMS}
    variables: list[str] = []
    if learner:
        programs[LEARNER], variables = find_learner(gpu)
    loaded: dict[str, Path] = {}
    waiting = [each for program in programs.values() for each in linked_by(program, variables)]
    while waiting:
        library = waiting.pop(0)
        if library.name in loaded:
            continue
        loaded[library.name] = library
        if form := OPENED_LATER.get(re.split("[-.]", library.name)[0]):
            for other in sorted(library.parent.iterdir()):
                if re.fullmatch(form, other.name):
                    waiting += [other, *linked_by(other, variables)]

    # ldd shows one name for a file that is asked for under two, as OpenMP's runtime is.
    libraries: dict[Path, list[str]] = {library.resolve(): [] for library in loaded.values()}
    for folder in {library.parent.resolve() for library in loaded.values()}:
        for link in sorted(folder.glob("*.so*")):
            if link.resolve() in libraries and link.name not in libraries[link.resolve()]:
                libraries[link.resolve()].append(link.name)
    return Build(programs, libraries)
