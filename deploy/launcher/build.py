"""The programs and the libraries that they load, as a folder that runs on another machine.

The programs look in ../lib first. The C library and the GPU's driver are left to that machine.
"""

import hashlib
import os
import re
import shutil
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .errors import ClusterError
from .programs import greenroom, run

MEMBER_PROGRAMS = ("greenroom", "greenroom-actor", "greenroom-replay")
ALL_PROGRAMS = (*MEMBER_PROGRAMS, "greenroom-learner", "greenroom-inline")
HOSTS_OWN = re.compile(r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|cuda|nvidia-.*))\.so.*")
# These open others from their own folder as they run, which ldd cannot see.
OPENED_LATER = {
    # It is the programs that open oneDNN, which is installed beside their other kernels' library.
    "libhwy": r"libdnnl\.so\.\d+",
    "libmkl_core": r"libmkl_(def|mc3|avx\w*|vml_\w+)\.so\.\d+",
    "libmkl_rt": r"libmkl_(core|intel_lp64|intel_thread|gnu_thread|sequential)\.so\.\d+",
    "libtorch_cuda": r"lib(torch_cuda_linalg|caffe2_nvrtc)\.so|libnvrtc(-builtins)?\.so[.\d]+",
    "libcudnn": r"libcudnn_\w+\.so\.\d+",
}


@dataclass(frozen=True)
class Build:
    programs: list[Path]
    # Each file, and the names under which it is loaded.
    libraries: dict[Path, list[str]]

    def copy_to(self, folder: Path, store: Path | None = None) -> None:
        """With a `store`, the libraries are links into it, and are copied there only once."""
        for part in ("bin", "lib"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        for program in self.programs:
            shutil.copy(program, folder / "bin")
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


def linked_by(file: Path) -> list[Path]:
    found = []
    for name, place in re.findall(r"(?m)^\s*(\S+) => (.+?)(?: \(0x\w+\))?$", run(["ldd", file])):
        if HOSTS_OWN.fullmatch(Path(name).name):
            continue
        if place == "not found":
            raise ClusterError(f"{file} needs {name}, which is missing; run ./run build")
        found.append(Path(place))
    return found


@cache
def find_build(learner: bool) -> Build:
    """Without the learner, it has no LibTorch."""
    names = ALL_PROGRAMS if learner else MEMBER_PROGRAMS
    programs = [greenroom().with_name(name) for name in names]
    loaded: dict[str, Path] = {}
    waiting = [library for program in programs for library in linked_by(program)]
    while waiting:
        library = waiting.pop(0)
        if library.name in loaded:
            continue
        loaded[library.name] = library
        if form := OPENED_LATER.get(library.name.partition(".")[0]):
            for other in sorted(library.parent.iterdir()):
                if re.fullmatch(form, other.name):
                    waiting += [other, *linked_by(other)]

    # ldd shows one name for a file that is asked for under two, as OpenMP's runtime is.
    libraries: dict[Path, list[str]] = {library.resolve(): [] for library in loaded.values()}
    for folder in {library.parent.resolve() for library in loaded.values()}:
        for link in sorted(folder.glob("*.so*")):
            if link.resolve() in libraries and link.name not in libraries[link.resolve()]:
                libraries[link.resolve()].append(link.name)
    return Build(programs, libraries)


if __name__ == "__main__":  # The Dockerfile's way in.
    find_build(learner=True).copy_to(Path(sys.argv[1]))
