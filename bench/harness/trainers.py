"""The trainers that bench/compare times: Greenroom, and peers that imitate a Greenroom config."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness

CORES = len(os.sched_getaffinity(0))
PATIENCE_SECONDS = 180
TORCH = "torch==2.11.0"
# Ray looks for a cloud's metadata and for a route out, so it gets a network with only loopback.
LOOPBACK_ONLY = shlex.split("""unshare --map-root-user --net sh -c 'ip link set lo up && "$@"' -""")


class TrainerError(Exception):
    """A trainer would not install, or would not run."""


@dataclass(frozen=True)
class Outcome:
    steps: int  # Those that were trained on.
    rate: float  # Of such steps, without start-up.
    score: float | None
    command_seconds: float


def last_words(output: str) -> str:
    return " / ".join(output.strip().splitlines()[-3:])


def run_greenroom(
    config: Path, *arguments: str, gym_id: str | None = None, games: int = 0
) -> Outcome:
    """The score is that of the last training episodes, or with `gym_id`, of an evaluation.

    With `games`, it is that of so many fresh ones, in which actions are sampled as in training.
    """
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        try:
            summary = harness.train(config, Path(folder), *arguments)
        except subprocess.CalledProcessError as error:
            raise TrainerError(f"greenroom exited with {error.returncode}") from error
        seconds = time.perf_counter() - began
        steps = summary["env_steps"] - summary["discarded_steps"]
        score = harness.evaluate(Path(folder), gym_id) if gym_id else summary.get("mean_return")
        if games:
            score = harness.evaluate(Path(folder), None, "eval.deterministic=false", episodes=games)
    return Outcome(steps, steps / summary["train_seconds"], score, seconds)


def run_script(command: list[str], folder: str, patience: float = PATIENCE_SECONDS) -> str:
    """Returns what a peer's script printed, and leaves none of its process group behind."""
    # A peer that had to compile its modules at every start would seem slower than it is.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.TemporaryFile("w+") as log:
        try:
            script = subprocess.Popen(
                command, cwd=folder, env=variables, stdout=log, stderr=log, process_group=0
            )
        except FileNotFoundError as error:
            raise TrainerError(f"it needs {error.filename}") from error
        try:
            problem = "failed" if script.wait(patience) else None
        except subprocess.TimeoutExpired:
            problem = f"had not finished after {patience} s"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(script.pid, signal.SIGKILL)
            script.wait()
        log.seek(0)
        output = log.read()
    if problem:
        raise TrainerError(f"it {problem}: {last_words(output)}")
    return output


@dataclass(frozen=True)
class Peer:
    name: str
    script: str
    requirements: tuple[str, ...]
    settings: tuple[dict[str, Any], ...] = ({},)  # Each is tried once, and the fastest is kept.
    needs_torch: bool = True
    prefix: tuple[str, ...] = ()

    def python(self) -> Path:
        if not self.requirements:
            return Path(sys.executable)
        try:
            torch = harness.peer_python(TORCH) if self.needs_torch else None
            return harness.peer_python(*self.requirements, over=torch)
        except subprocess.CalledProcessError as error:
            raise TrainerError(f"{' '.join(self.requirements)} will not install") from error

    def run(
        self, config: Path, seed: int, setting: dict[str, Any], window: float | None
    ) -> Outcome:
        request = {"config": harness.read_config(config, f"seed={seed}"), "setting": setting}
        command = [*self.prefix, str(self.python()), f"{harness.ROOT}/bench/peers/{self.script}"]
        with tempfile.TemporaryDirectory() as folder:
            command.append(json.dumps(request | {"window": window, "folder": folder}))
            began = time.perf_counter()
            output = run_script(command, folder, PATIENCE_SECONDS + (window or 0))
            seconds = time.perf_counter() - began
        answer = output.rpartition("\nRESULT ")[2]
        return Outcome(**json.loads(answer.splitlines()[0]), command_seconds=seconds)


SB3 = Peer(
    "Stable-Baselines3",
    "with_sb3.py",
    ("stable-baselines3==2.7.1", "gymnasium[mujoco]==1.2.3", "mujoco==3.12.0"),
    tuple({"threads": threads} for threads in sorted({1, CORES})),
)
SB3_ATARI = Peer(
    SB3.name,
    SB3.script,
    ("stable-baselines3==2.7.1", *harness.ATARI, "opencv-python-headless==4.12.0.88"),
    tuple({"threads": CORES, "subprocesses": choice} for choice in (False, True)),
)
# Greenroom borrows its interpreter, so that both have the same PyTorch and simulator.
SB3_ENCODER = Peer(
    SB3.name,
    SB3.script,
    ("stable-baselines3==2.7.1", "gymnasium==1.2.3", "onnxscript==0.7.2", "onnxruntime==1.32.0"),
    SB3.settings,
)
SB3_HINDSIGHT = Peer(
    SB3.name, "with_sb3_hindsight.py", ("stable-baselines3==2.7.1", *harness.ROBOTICS), SB3.settings
)
SB3_RECURRENT = Peer(
    "RecurrentPPO", SB3.script, ("sb3-contrib==2.7.1", "gymnasium==1.2.3"), SB3.settings
)
REJAX = Peer(
    "Rejax", "with_rejax.py", ("rejax==0.1.3", "gymnax==0.0.9", "jax==0.12.2"), needs_torch=False
)
SAMPLE_FACTORY = Peer(
    "Sample Factory",
    "with_sample_factory.py",
    ("sample-factory==2.1.1", "ale-py==0.12.1"),
    (
        *({"serial": True, "workers": 1, "threads": threads} for threads in sorted({1, CORES})),
        {"serial": False, "workers": 1},
        {"serial": False, "workers": 2},
    ),
)
RLLIB = Peer(
    "RLlib",
    "with_rllib.py",
    ("ray[rllib]==2.61.0",),
    ({"runners": 0, "threads": 1}, {"runners": 2, "threads": 1}),
    prefix=tuple(LOOPBACK_ONLY),
)
# Its runs are long, so only the setting that was fastest in short ones is tried.
RLLIB_GAMES = Peer(
    RLLIB.name,
    RLLIB.script,
    (*RLLIB.requirements, *harness.GAMES[1:4]),
    ({"runners": 2, "threads": 2},),
    prefix=RLLIB.prefix,
)
RLTOOLS = Peer(
    "RLtools", "with_rltools.py", ("rltools[mkl]==2.2.1", "gymnasium==1.2.3"), needs_torch=False
)
BARE = Peer("Bare environments", "with_nothing.py", ())
# Its settings are not rivals: a step needs both parts. It borrows a peer's packages.
LIMIT = Peer(
    "The limit",
    "at_the_limit.py",
    SB3_ATARI.requirements,
    ({"part": "arithmetic"}, {"part": "emulator"}),
)
