"""Measures learning from recorded episodes, and prints the tables of docs/demonstrations.md.

./run build && ./run exec python bench/demonstrations.py FOLDER [PART...]

FOLDER keeps the teachers and their datasets, which a later call reuses.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import harness
from harness import live, trainers

MINARI = ("minari==0.6.0", "h5py==3.16.0", "pillow==12.3.0", "mujoco==3.12.0")
HOPPER = "Hopper-v5"
EPISODES = 30
UPDATES = 20_000
SEEDS = (1, 2, 3)
POOR_STEPS = 30_000  # Of its teacher's training.


def python() -> Path:
    return harness.peer_python("gymnasium[mujoco]==1.2.3", *MINARI)


def fresh(name: str) -> Path:
    shutil.rmtree(name, ignore_errors=True)
    return Path(name)


def collect(kind: str, name: str, *sources: str) -> str:
    if not Path("datasets", name).exists():
        harness.output_of(python(), harness.ROOT / "bench/results/collect.py", kind, name, *sources)
    return name


def record(teacher: str, episodes: int, *keys: str) -> str:
    """Sampled actions of `hopper-ppo`, trained with `keys`."""
    name = f"{teacher}-v0"
    if not Path(teacher, "finished").exists():
        harness.train("hopper-ppo", fresh(teacher), *keys)
    if not Path("datasets", name).exists():
        options = f"--episodes={episodes}", f"--record={name}", "--seed=1000"
        harness.output_of(
            harness.GREENROOM,
            "eval",
            teacher,
            f"python={python()}",
            "eval.deterministic=false",
            *options,
        )
    return name


def good() -> str:
    return record("good", 165)


def mixed() -> str:
    return collect("mix", "mixed-v0", good(), record("poor", 500, f"stop.steps={POOR_STEPS}"))


def children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def learn(algorithm: str, dataset: str, seed: int) -> tuple[float, float]:
    """Returns the return and the processor time, with all of the start and the reading."""
    keys = [f"demonstrations=minari:{dataset}", f"python={python()}", f"seed={seed}"]
    keys += [f"stop.updates={UPDATES}", "learner.threads=1"]
    run_dir, start = fresh(f"{algorithm}-{dataset}-{seed}"), children_seconds()
    harness.train(f"algorithm={algorithm}", run_dir, *keys)
    seconds = children_seconds() - start
    return harness.evaluate(run_dir, HOPPER, episodes=EPISODES), seconds


def learn_with_d3rlpy(algorithm: str, dataset: str, seed: int) -> tuple[float, float]:
    torch = harness.peer_python(trainers.TORCH)
    peer = harness.peer_python("d3rlpy==2.8.1", "imageio", *MINARI, over=torch)
    script = harness.ROOT / "bench/peers/with_d3rlpy.py"
    numbers = map(str, (UPDATES, seed, EPISODES))
    result = json.loads(harness.output_of(peer, script, algorithm, dataset, *numbers))
    return result["return"], result["seconds"]


def offline() -> None:
    mixed()
    for name in ("good", "poor"):
        print(f"The {name} teacher: {harness.evaluate(Path(name), HOPPER, episodes=EPISODES):.0f}")
    for dataset, algorithm in ((good(), "bc"), (mixed(), "bc"), (mixed(), "iql")):
        cells = []
        for learner, seeds in ((learn, SEEDS), (learn_with_d3rlpy, SEEDS[:1])):
            returns, seconds = zip(
                *(learner(algorithm, dataset, seed) for seed in seeds), strict=True
            )
            cells += [", ".join(f"{value:.0f}" for value in returns), f"{max(seconds):.0f}"]
        print(f"| {dataset} | `{algorithm}` | {' | '.join(cells)} |")


def going_on() -> None:
    """PPO from a clone: its worst evaluation in 100,000 steps, in all, and its last return."""
    print(f"The clone returns {learn('bc', good(), 1)[0]:.0f}")
    keys = [f"env=gym:{HOPPER}", f"init_from=bc-{good()}-1", "stop.steps=400_000"]
    for name, more in (("default", []), ("no warm-up", ["ppo.warm_up_steps=0"])):
        harness.train("algorithm=ppo", fresh("on"), *keys, "eval.every_steps=20_000", *more)
        lines = harness.read_metrics(Path("on"))
        returns = {
            line["eval_env_steps"]: line["eval_return"] for line in lines if "eval_return" in line
        }
        early = min(value for step, value in returns.items() if step <= 100_000)
        last = harness.evaluate(Path("on"), HOPPER, episodes=EPISODES)
        print(f"| {name} | {early:.0f} | {min(returns.values()):.0f} | {last:.0f} |")


def sparse() -> None:
    """SAC on MountainCarContinuous. Every run's replay server is killed a third of the way in."""
    config = Path("car.yaml")
    config.write_text("env: mountain_car_continuous\nalgorithm: sac\nstop: {steps: 30_000}\n")
    shown = [f"demonstrations=minari:{collect('car', 'car-v0')}", f"python={python()}"]
    for name, keys in (("none", []), ("20", shown)):
        returns = []
        for seed in SEEDS:
            with live.LiveRun(config, f"seed={seed}", *keys) as run:
                status = run.wait_until(lambda status: status.get("env_steps", 0) > 10_000)
                run.signal(live.of_role(status, "replay")[0]["pid"], signal.SIGKILL)
                run.process.wait()
                returns.append(harness.evaluate(run.folder, "MountainCarContinuous-v0"))
        print(f"| {name} | {', '.join(f'{value:.1f}' for value in returns)} |")


def reading() -> None:
    """The time to one update, and the most memory of any process, as the data grows."""
    large = collect("repeat", "large-v0", good())
    for dataset in (good(), large, collect("repeat", "huge-v0", large)):
        keys = [f"demonstrations=minari:{dataset}", f"python={python()}", "stop.updates=1"]
        command = [str(harness.GREENROOM), "train", "algorithm=iql", f"run_dir={fresh('read')}"]
        start = time.monotonic()
        process = subprocess.Popen([*command, *keys], stdout=subprocess.PIPE, text=True)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, said = time.monotonic() - start, process.communicate()[0]
        if status != 0:
            sys.exit(said)
        (counts,) = (line for line in said.splitlines() if line.startswith("Demonstrations"))
        print(f"| {counts} | {seconds:.1f} s | {usage.ru_maxrss / 1024:.0f} MiB |")


PARTS = {part.__name__: part for part in (offline, going_on, sparse, reading)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", choices=list(PARTS))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(arguments.folder)
    os.environ["MINARI_DATASETS_PATH"] = str(Path("datasets").absolute())
    print(harness.describe_machine())
    for name in arguments.parts or PARTS:
        print(f"\n{name}")
        PARTS[name]()


if __name__ == "__main__":
    main()
