"""The cases, most telling first. Each returns its figures, or raises CaseError."""

import json
import re
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .host import ROOT, Trial, require

Figures = dict[str, float | str]


@dataclass(frozen=True)
class Case:
    name: str
    check: Callable[[Trial], Figures]
    seconds: float = 90
    timed: bool = False  # If so, nothing runs beside it.


@dataclass(frozen=True)
class Task:
    """A shipped config, which trains until an evaluation reaches `goal`.

    Fresh episodes must then reach `least`, which is still far above a random policy's return.
    """

    config: str
    goal: float
    least: float
    every_steps: int


def cartpole(algorithm: str, every_steps: int = 20_000) -> Task:
    return Task(f"cartpole-{algorithm}", goal=450, least=300, every_steps=every_steps)


def pendulum(algorithm: str) -> Task:
    return Task(f"pendulum-{algorithm}", goal=-220, least=-400, every_steps=1000)


TASKS = {
    "ppo": cartpole("ppo", 5000),
    "impala": cartpole("impala"),
    "d4pg": pendulum("d4pg"),
    "dqn": cartpole("dqn", 4000),
    "sac": pendulum("sac"),
    "td3": pendulum("td3"),
    "a3c": cartpole("a3c"),
    "pqn": cartpole("pqn"),
    "r2d2": Task("recall-r2d2", goal=0.95, least=0.7, every_steps=1000),
}
OFFLINE = ("bc", "iql")
CATCH = Task("catch-dqn", goal=0.95, least=0.5, every_steps=1000)
RECALL = Task("recall-ppo", goal=0.95, least=0.7, every_steps=2000)
CENTRAL = "inference=learner"
PIXELS = [
    *["env=catch", "env_args={scale: 8, border: 2}", "frame_stack=4", "algorithm=impala"],
    *["network={encoder: nature, hidden: []}", "envs_per_actor=16", "impala.max_lag=8"],
]


def train(trial: Trial, *words: str, device: str = "") -> str:
    """A cluster of processes over gRPC. Returns the device that it really used."""
    device = device or trial.host.device
    place = [] if "--resume" in words else ["run_dir=run"]
    trial.greenroom("train", *words, *place, f"device={device}", "report_seconds=0.5")
    return check_device(trial, device, graphs="learner.graphs=false" not in words)


def check_device(trial: Trial, device: str, graphs: bool) -> str:
    log = (trial.folder / "run/logs/learner.log").read_text(errors="replace")
    used: str = re.findall(r"(?:starting|resuming) at step \d+ on (\S+),", log)[-1]
    require(used.startswith(device), f"it ran on {used}")
    given_up = re.findall(r"the step .* without a graph", log, re.DOTALL)
    require(not given_up, "".join(given_up)[:500])
    if device == "cuda":
        share = trial.metrics()[-1].get("replayed_share")
        require(bool(share) == graphs, f"the share of steps that were replayed is {share}")
    return used


def play(trial: Trial, checkpoint: str) -> float:
    words = ["eval", "run", "--episodes=100", "--seed=7", f"--checkpoint={checkpoint}", "--json"]
    return round(float(json.loads(trial.greenroom(*words))["mean_return"]), 2)


def learn(task: Task, overrides: list[str], trial: Trial, device: str = "") -> Figures:
    goal = [f"stop.return={task.goal}", f"eval.every_steps={task.every_steps}", "eval.episodes=30"]
    used = train(trial, task.config, *goal, "learner.threads=1", *overrides, device=device)
    fresh = play(trial, "best")
    require(fresh >= task.least, f"its return is {fresh}, and must be {task.least}")
    return {"device": used, "return": fresh, "steps": trial.summary()["env_steps"]}


def learn_from_data(algorithm: str, graphs: bool, trial: Trial) -> Figures:
    least = TASKS["ppo"].least
    settings = {
        "algorithm": algorithm,
        "run_dir": "run",
        "device": trial.host.device,
        "learner": {"graphs": graphs, "threads": 1},
        "stop": {"updates": 2000},
    }
    trial.run(sys.executable, ROOT / "tools/gpu_check/clone.py", json.dumps(settings))
    used = check_device(trial, trial.host.device, graphs)
    fresh = play(trial, "latest")
    require(fresh >= least, f"its return is {fresh}, and must be {least}")
    return {"device": used, "return": fresh}


def move_checkpoint(trial: Trial) -> Figures:
    """A rate of 0 lets nothing hide what a move has lost."""
    task = TASKS["ppo"]
    figures = learn(task, [], trial, device="cpu")
    before = play(trial, "latest")
    for device in (trial.host.device, "cpu"):
        steps = trial.summary()["env_steps"] + 10_000
        frozen = ["stop.return=null", f"stop.steps={steps}", "ppo.learning_rate=1e-12"]
        train(trial, "--resume", "run", *frozen, device=device)
        require(trial.summary()["env_steps"] >= steps, f"it did not go on, on {device}")
        after = play(trial, "latest")
        require(after >= 0.8 * before, f"on {device}, its return fell from {before} to {after}")
    return {"return": figures["return"], "before": before, "after": after}


def run_tests(trial: Trial) -> Figures:
    """The kernels and graphs against plain LibTorch, and against the reference values."""
    chosen = "*Gpu*" if trial.host.device == "cuda" else "-*Gpu*"
    printed = trial.program(
        "device_tests",
        f"--gtest_filter={chosen}",
        GREENROOM_NEED_GPU="1",
        GREENROOM_REFERENCE_DIR=str(ROOT / "tests/data/reference"),
    )
    passed = int(re.findall(r"PASSED +\] (\d+) tests", printed)[-1])
    require(passed > 0, "no test ran")
    return {"tests": passed}


def time_updates(network: str, target: float, trial: Trial) -> Figures:
    """A missed target is a figure to report, and no failure."""
    device = trial.host.device
    ours = partial(trial.program, "update_bench", network, f"device={device}")
    rates = {"captured": float(ours())} if device == "cuda" else {}
    rates["eager"] = float(ours("learner.graphs=false"))
    peer = trial.run(sys.executable, ROOT / "bench/update_in_pytorch.py", network, device)
    ratio = round(rates.get("captured", rates["eager"]) / float(peer), 2)
    verdict = f"{target}, {'met' if ratio >= target else 'missed'}"
    return {**rates, "pytorch": float(peer), "ratio": ratio} | (
        {"target": verdict} if device == "cuda" else {}
    )


def time_run(words: list[str], trial: Trial) -> Figures:
    """The median of the run's second half, which leaves out the start and the captures."""
    actors = max(1, trial.host.cores - 2)
    train(trial, *words, f"actors={actors}", "stop.steps=null", "stop.seconds=10")
    lines = trial.metrics()
    late = lines[len(lines) // 2 :]
    return {
        "steps_per_second": round(statistics.median(line["steps_per_second"] for line in late)),
        "learner_busy": round(statistics.median(line["learner_busy"] for line in late), 2),
        "actors": actors,
    }


def learning(name: str, task: Task, *overrides: str) -> Case:
    return Case(name, partial(learn, task, list(overrides)))


CASES = [
    *(learning(name, TASKS[name]) for name in ("ppo", "impala", "d4pg")),
    Case("tests", run_tests, seconds=180),
    learning("convolutions", CATCH),
    learning("lstm", RECALL),
    learning("central-convolutions", CATCH, CENTRAL),
    Case("checkpoint", move_checkpoint),
    Case("updates-mlp", partial(time_updates, "mlp", 5), timed=True),
    Case("updates-cnn", partial(time_updates, "cnn", 1.5), timed=True),
    Case("rate-cartpole", partial(time_run, ["bench/cartpole-rate"]), timed=True),
    Case("rate-pixels", partial(time_run, PIXELS), timed=True),
    Case("rate-pixels-central", partial(time_run, [*PIXELS, CENTRAL]), timed=True),
    *(learning(name, TASKS[name]) for name in ("dqn", "sac", "td3", "a3c", "pqn", "r2d2")),
    *(Case(name, partial(learn_from_data, name, True)) for name in OFFLINE),
    learning("bf16", TASKS["ppo"], "precision=bf16"),
    learning("bf16-convolutions", CATCH, "precision=bf16"),
    learning("central-lstm", RECALL, CENTRAL),
    *(learning(f"{name}-eager", task, "learner.graphs=false") for name, task in TASKS.items()),
    *(Case(f"{name}-eager", partial(learn_from_data, name, False)) for name in OFFLINE),
]
