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
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("GREENROOM_BUILD", "build")
# Beside ccache's files, which belong to one set of dependencies.
PASSED = Path(os.environ.get("CCACHE_DIR", BUILD / "ccache")).with_name("tidy-passed")
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
BATCH = 32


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


def tidy(source: Path, *options: str) -> str:
    """Returns the findings."""
    command = ["clang-tidy", "--quiet", *options, "-p", str(BUILD), str(source)]
    result = subprocess.run(command, capture_output=True, text=True)
    return f"{shlex.join(command)}\n{result.stdout or result.stderr}" if result.returncode else ""


def tidy_as_one(sources: list[Path]) -> str:
    """Their joined text stands in for the first. Each keeps its private names to itself."""
    texts = [
        source.read_text()
        .replace("\nnamespace {\n", f"\ninline namespace file{n} {{\nnamespace {{\n")
        .replace("\n}  // namespace\n", f"\n}}  // namespace\n}}  // namespace file{n}\n")
        for n, source in enumerate(sources)
    ]
    with tempfile.TemporaryDirectory() as folder:
        joined, overlay = Path(folder, "joined.cc"), Path(folder, "overlay.json")
        joined.write_text("".join(texts))
        root = {"type": "file", "name": str(sources[0]), "external-contents": str(joined)}
        overlay.write_text(json.dumps({"version": 0, "use-external-names": False, "roots": [root]}))
        return tidy(sources[0], f"--vfsoverlay={overlay}")


def check(stamps: dict[Path, Path]) -> int:
    """Returns how many of the sources have findings.

    Most of a run goes to walking the precompiled header, so they first go through as one. If that
    fails, as it also does when two names clash, each half does.
    """
    sources = list(stamps)
    findings = tidy_as_one(sources) if len(sources) > 1 else tidy(sources[0])
    if not findings:
        for stamp in stamps.values():
            stamp.touch()
        return 0
    if len(sources) == 1:
        print(findings, flush=True)
        return 1
    return sum(check(dict(half)) for half in batched(stamps.items(), (len(stamps) + 1) // 2))


def batches(entries: list[dict[str, str]]) -> list[dict[Path, Path]]:
    """The sources that have yet to pass, with their stamps. A batch shares one compiler's flags."""
    alike: dict[str, dict[Path, Path]] = defaultdict(dict)
    for entry in entries:
        source, command = Path(entry["file"]), entry["command"]
        if not (stamp := PASSED / fingerprint(source, command)).exists():
            flags = command.rpartition(".dir/")[0]  # With the target, and without the file.
            alike[flags if "-include-pch" in flags else command][source] = stamp
    return [dict(batch) for group in alike.values() for batch in batched(group.items(), BATCH)]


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
        failures = sum(pool.map(check, batches(entries)))
    print(f"clang-tidy: {failures} of {len(entries)} files have findings")
    return 1 if failures or not entries else 0


if __name__ == "__main__":
    sys.exit(main())
