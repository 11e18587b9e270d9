"""What the benchmarks share: running Greenroom, and installing peers."""

import hashlib
import json
import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
GREENROOM = Path(os.environ.get("GREENROOM_BINARY", ROOT / "build/bin/greenroom")).absolute()
ATARI = ("gymnasium==1.2.3", "ale-py==0.12.1")
GAMES = (
    "gymnasium==1.2.3",
    "pettingzoo==1.28.0",
    "mpe2==1.2.0",
    "pygame-ce==2.5.8",
    "open_spiel==2.0.2",
    "safetensors==0.8.0",
    "xxhash==3.7.0",
)
MINIGRID = ("gymnasium==1.2.3", "minigrid==3.4.0")
ROBOTICS = ("gymnasium==1.2.3", "gymnasium-robotics==1.4.2", "mujoco==3.3.7")
CACHE = Path(
    os.environ.get("GREENROOM_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "greenroom"
)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_summary(run_dir: Path) -> dict[str, Any]:
    summary: dict[str, Any] = json.loads((run_dir / "summary.json").read_text())
    return summary


def read_metrics(run_dir: Path) -> list[dict[str, Any]]:
    """Leaves out a line that is still being written."""
    return [json.loads(line) for line in (run_dir / "metrics.jsonl").read_text().split("\n")[:-1]]


def read_config(config: Path | str, *arguments: str) -> dict[str, Any]:
    """With every default filled in."""
    text = output_of(GREENROOM, "check", "--config-only", "--json", config, *arguments)
    filled: dict[str, Any] = json.loads(text)
    return filled


def train(config: Path | str, run_dir: Path, *arguments: str) -> dict[str, Any]:
    """`config` is a file, or else the first of the keys."""
    output_of(GREENROOM, "train", config, f"run_dir={run_dir}", *arguments)
    return read_summary(run_dir)


def evaluate(
    run_dir: Path,
    gym_id: str | None,
    *arguments: str,
    episodes: int = 100,
    key: str = "mean_return",
) -> float:
    """The policy's mean over fresh episodes of Gymnasium's own task, or else of the run's."""
    task = [f"env=gym:{gym_id}"] if gym_id else []
    options = f"--episodes={episodes}", "--json"
    result = output_of(GREENROOM, "eval", run_dir, *task, *arguments, *options)
    return float(json.loads(result)[key])


def peer_python(*requirements: str, base: str = sys.executable, over: Path | None = None) -> Path:
    """The interpreter of an environment that has `requirements`, made once in the user's cache.

    It also sees the packages of the interpreter `over`, so that peers can share a large one.
    """
    key = hashlib.sha256(" ".join([*requirements, *([str(over)] if over else [])]).encode())
    home = CACHE / "peers" / key.hexdigest()[:12]
    python = home / "bin/python"
    if not (home / ".complete").exists():
        print(f"Installing {' '.join(requirements)} into {home}", file=sys.stderr)
        output_of(base, "-m", "venv", "--clear", home)
        if over:
            (packages_of(python) / "shared.pth").write_text(f"{packages_of(over)}\n")
        output_of(python, "-m", "pip", "install", "--quiet", "--no-compile", *requirements)
        (home / ".complete").touch()
    return python


def packages_of(python: Path) -> Path:
    return next(python.parent.parent.glob("lib/python*/site-packages"))


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{len(os.sched_getaffinity(0))} cores of {names[0] if names else platform.machine()}"
