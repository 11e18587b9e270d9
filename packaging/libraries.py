"""Puts into a wheel the libraries that its programs load, and their licences."""

import json
import logging
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from auditwheel import main as auditwheel
from auditwheel import wheel_abi
from auditwheel.wheeltools import InWheel

PREFIX = Path(os.environ["LIBRARIES_PREFIX"])  # The environment that the programs were built in.
PLATFORM = "manylinux_2_34_x86_64"  # What conda-forge's libraries need.
OF_TORCH = ["libtorch*.so", "libc10*.so", "libcudart.so.*", "libnccl.so.*"]
# cmake/Wheel.cmake has put these in under their own names, so that LibTorch shares them.
CARRIED = ["libgcc_s.so.1", "libstdc++.so.6"]


def repair(bare: Path, folder: Path) -> Path:
    """Fails if anything in the wheel asks more of a host than PLATFORM promises."""
    all_versions = wheel_abi.elf_find_versioned_symbols

    # auditwheel takes the C++ runtime for the host's, even when the wheel has its own.
    def versions_from_host(elf: Any) -> Iterator[tuple[str, str]]:
        return (pair for pair in all_versions(elf) if pair[0] not in CARRIED)

    words = ["auditwheel", "repair", str(bare), f"--wheel-dir={folder}", f"--plat={PLATFORM}"]
    words += ["--only-plat", "--lib-sdir=_programs/lib", "--zip-compression-level=0"]
    words += [f"--exclude={name}" for name in OF_TORCH + CARRIED]
    # A program's start-up code is RHEL 9's, which asks for x86-64-v2. So it is in manylinux's own
    # image for this tag.
    words.append("--disable-isa-ext-check")
    logging.getLogger("auditwheel").setLevel(logging.WARNING)
    with (
        mock.patch.object(wheel_abi, "elf_find_versioned_symbols", versions_from_host),
        mock.patch.object(sys, "argv", words),
        # Or oneDNN, which has left its folder, would get this machine's own OpenMP.
        mock.patch.dict(os.environ, LD_LIBRARY_PATH=str(PREFIX / "lib")),
    ):
        if auditwheel.main():
            sys.exit("error: auditwheel could not repair the wheel")
    (whole,) = folder.glob("*.whl")
    return whole


def stem(library: str) -> str:
    """Without its version, or the hash that auditwheel adds."""
    return Path(library).name.partition(".so")[0].partition("-")[0]


def add_licences(libraries: set[str], folder: Path) -> None:
    """From the conda packages that hold them."""
    lines = ["The libraries in greenroom_programs/lib are conda-forge's builds of:\n"]
    for record in sorted(PREFIX.glob("conda-meta/*.json")):
        package = json.loads(record.read_bytes())
        own = {stem(name) for name in package["files"] if Path(name).match("lib/*.so*")}
        if own & libraries:
            lines.append(f"{package['name']} {package['version']}: {package['license']}")
            texts = Path(package["extracted_package_dir"], "info/licenses")
            if texts.exists():  # They go when conda's cache is cleaned.
                shutil.copytree(texts, folder / package["name"])
    (folder / "LIBRARIES").write_text("\n".join(lines) + "\n")


def add_libraries(bare: Path, folder: Path) -> Path:
    whole = repair(bare, folder)
    with InWheel(whole, whole) as unpacked:
        libraries = {stem(file.name) for file in unpacked.glob("greenroom_programs/lib/*")}
        add_licences(libraries, next(unpacked.glob("*.dist-info/licenses")))
    return whole
