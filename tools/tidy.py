"""Runs clang-tidy on the build's C++ files, except those that passed as they now are.

Files or folders on the command line narrow it to those.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("GREENROOM_BUILD", "build")
# Beside ccache's files, which belong to one set of dependencies.
PASSED = Path(os.environ.get("CCACHE_DIR", BUILD / "ccache")).with_name("tidy-passed")
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


def own_files(source: Path) -> set[Path]:
    """The source, and the project's headers that it includes, however indirectly."""
    found, unread = {source}, [source]
    while unread:
        for name in INCLUDE.findall(unread.pop().read_text()):
            for header in {ROOT / name, BUILD / "generated" / name} - found:
                if header.exists():
                    found.add(header)
                    unread.append(header)
    return found


def fingerprint(source: Path, command: str) -> str:
    digest = hashlib.sha256(command.replace(str(ROOT), "").encode())
    rules = {ROOT / ".clang-tidy", ROOT / "tests/.clang-tidy", *ROOT.glob("cmake/pch/*.h")}
    for path in sorted(own_files(source) | rules):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def check(entry: dict[str, str]) -> bool:
    source = Path(entry["file"])
    stamp = PASSED / fingerprint(source, entry["command"])
    if stamp.exists():
        return True
    command = ["clang-tidy", "--quiet", "-p", str(BUILD), str(source)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(f"{shlex.join(command)}\n{result.stdout or result.stderr}", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    wanted = [Path(name).resolve() for name in sys.argv[1:]] or [ROOT]
    entries = [
        entry
        for entry in json.loads((BUILD / "compile_commands.json").read_text())
        if any(map(Path(entry["file"]).is_relative_to, wanted))
        and not Path(entry["file"]).is_relative_to(BUILD)
        and "/pch/" not in entry["file"]
        and not entry["file"].endswith(".cu")
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(check, entries)).count(False)
    print(f"clang-tidy: {failures} of {len(entries)} files have findings")
    return 1 if failures or not entries else 0


if __name__ == "__main__":
    sys.exit(main())
