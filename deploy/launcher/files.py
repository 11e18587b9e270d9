"""The user's files on their way to other machines, and a run folder on its way back."""

import io
import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import IO

from .cluster import HOME
from .errors import ClusterError, UsageError
from .programs import Words, run, say

NEVER_SENT = {".git", "__pycache__", HOME.name}
KEY_FILE = re.compile(r".*\.(pem|key|p12|pfx)|id_(rsa|ecdsa|ed25519)|credentials(\.json)?|token")

say_once = cache(say)

# A file to read, or its text, under each name.
Contents = Mapping[str, Path | str]


def is_venv(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").is_dir()


def ignored_by_git(paths: Sequence[Path]) -> set[Path]:
    """Of one folder's `paths`. None is, outside a repository."""
    if not paths or not shutil.which("git"):
        return set()
    names = b"".join(b"./" + os.fsencode(path.name) + b"\0" for path in paths)
    command = ["git", "check-ignore", "-z", "--stdin"]
    found = subprocess.run(command, input=names, cwd=paths[0].parent, capture_output=True).stdout
    return {paths[0].parent / os.fsdecode(name) for name in found.split(b"\0")[:-1]}


def why_private(path: Path, ignored: set[Path]) -> str:
    """Empty if nothing suggests that the user would keep it to themselves."""
    if path.name.startswith("."):
        return "is hidden"
    if (path / "run.json").exists():
        return "is a run"
    if KEY_FILE.fullmatch(path.name) or all((path / name).exists() for name in ("ca.pem", "token")):
        return "may be a credential"
    return "git ignores" if path in ignored else ""


def walk(path: Path, name: Path, above: tuple[Path, ...] = ()) -> Iterator[tuple[str, Path]]:
    if path.is_file():
        yield str(name), path
    elif not path.is_dir():
        say(f"warning: deploy.files: leaving out {path}, which is neither a file nor a folder")
    elif is_venv(path):
        say_once(f"deploy.files: leaving out {path}, which is a Python environment")
    elif (real := path.resolve()) not in above:
        children = sorted(path.iterdir())
        # Git ignores all that is in a folder that it ignores, and the user has named this one.
        ignored = set() if ignored_by_git([real]) else ignored_by_git(children)
        for child in children:
            if child.name in NEVER_SENT or child.resolve() == HOME.parent.resolve():
                continue
            if reason := why_private(child, ignored):
                say_once(f"deploy.files: leaving out {child}, which {reason}, unless it is named")
            else:
                yield from walk(child, name / child.name, (*above, real))


def list_files(entries: Sequence[str]) -> dict[str, Path]:
    """A path inside this folder keeps its place. One outside goes under its last name."""
    found: dict[str, Path] = {}
    for entry in entries:
        path = Path(os.path.abspath(os.path.expanduser(entry)))
        if not entry or not path.exists():
            raise UsageError(f"deploy.files: '{entry}' does not exist")
        inside = path.is_relative_to(Path.cwd())
        name = path.relative_to(Path.cwd()) if inside else Path(path.name)
        if any(map(is_venv, [path, *list(name.parents)[:-1]])):
            raise UsageError(
                f"deploy.files: '{entry}' is a Python environment or part of one, which would not"
                " work elsewhere; make one with deploy.setup, or name each host's own python"
            )
        for place, file in walk(path, name):
            if found.setdefault(place, file) != file:
                raise UsageError(f"deploy.files: {found[place]} and {file} would both be {place}")
    return found


def write_contents(contents: Contents, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, Path):
            shutil.copy(source, folder / name)
        else:
            (folder / name).write_text(source, encoding="utf-8")


def write_tar(contents: Contents, stream: IO[bytes]) -> None:
    with tarfile.open(fileobj=stream, mode="w|", bufsize=1 << 16) as archive:
        for name, source in contents.items():
            entry = tarfile.TarInfo(name)
            if isinstance(source, Path):
                facts = source.stat()
                entry.size, entry.mode = facts.st_size, facts.st_mode & 0o777 | 0o600
                with source.open("rb") as file:
                    archive.addfile(entry, file)
            else:
                entry.size, entry.mode = len(source.encode()), 0o600
                archive.addfile(entry, io.BytesIO(source.encode()))


def pack_run(run_dir: str) -> list[str]:
    """The command that prints a run folder for `fetch_run`."""
    left = [f"--exclude=./{name}" for name in ("replay", "replay-*", "address", "lock")]
    return ["tar", "-C", run_dir, *left, "-cf", "-", "."]


def run_id(folder: Path) -> object:
    try:
        return json.loads((folder / "run.json").read_bytes())["run_id"]
    except (OSError, ValueError, KeyError, TypeError):
        return None


def fetch_run(command: Words, run_dir: Path) -> None:
    """Of a run at rest. `run_dir` may hold an earlier copy, or be that folder on a shared disk."""
    run_dir.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=run_dir.parent, prefix=".") as scratch:
        packed, copy = Path(scratch, "run.tar"), Path(scratch, "run")
        with packed.open("wb") as file:
            run(command, into=file)
        names = unpack(packed, copy)
        if run_dir.exists() and any(run_dir.iterdir()) and run_id(run_dir) != run_id(copy):
            raise ClusterError(f"{run_dir} on this machine holds something else")
        run_dir.mkdir(mode=0o700, exist_ok=True)
        for name in ("finished", "summary.json"):
            (run_dir / name).unlink(missing_ok=True)
        for name in names:
            (run_dir / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(copy / name, run_dir / name)


def unpack(packed: Path, folder: Path) -> list[str]:
    """Takes only plain files that stay inside the folder."""
    names = []
    try:
        with tarfile.open(packed) as archive:
            for entry in archive:
                name = PurePosixPath(entry.name)
                if not entry.isfile() or name.is_absolute() or ".." in name.parts:
                    continue
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("wb") as file:
                    shutil.copyfileobj(archive.extractfile(entry) or io.BytesIO(), file)
                names.append(str(name))
    except tarfile.TarError as error:
        raise ClusterError(f"the copy is not whole: {error}") from error
    return names
