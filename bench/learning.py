"""Trains shipped configs over seeds, and checks their returns on Gymnasium's own tasks.

It replaces the rows and curves of those configs in docs/results.md, and keeps the others.
"""

import argparse
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import harness
from results import page, tasks
from results.page import Result, Run
from results.tasks import Task

CURVE_POINTS = 40


def read_curve(run_dir: Path, steps: int, key: str) -> list[tuple[int, float]]:
    """The mean of `key` in each equal share of the run. Evaluations stand for returns."""
    lines = harness.read_metrics(run_dir)
    points = {
        line["eval_env_steps"]: line["eval_return"]
        for line in lines
        if "eval_return" in line and key == "mean_return"
    } or {line["env_steps"]: line[key] for line in lines if key in line}
    shares = defaultdict(list)
    for step, value in points.items():
        shares[min(step * CURVE_POINTS // steps, CURVE_POINTS - 1)].append((step, value))
    means = (map(statistics.mean, zip(*shares[share], strict=True)) for share in sorted(shares))
    return [(round(step), round(value, 2)) for step, value in means]


def interpreter(task: Task) -> list[str]:
    return [f"python={harness.peer_python(*task.requirements)}"] if task.requirements else []


def score_run(task: Task, run_dir: Path, *, best: bool = False) -> Run:
    """Evaluates the last or the best policy of a finished run."""
    summary, python = harness.read_summary(run_dir), interpreter(task)
    if (reason := summary["stop_reason"]) not in ("steps", "seconds", "return", "human_score"):
        sys.exit(f"error: {run_dir} was cut short ({reason}); remove it")
    config = harness.read_config(run_dir / "config.yaml", *python)
    steps = summary["env_steps"]
    checkpoint = f"--checkpoint={'best' if best else 'latest'}"
    score = harness.evaluate(
        run_dir, task.gym_id, checkpoint, *python, episodes=task.episodes, key=task.key
    )
    return Run(
        seed=config["seed"],
        steps=steps,
        score=round(score, 2),
        curve=read_curve(run_dir, steps, task.key) if steps and not best else [],
        seconds=round(summary["wall_seconds"], 1),
        stopped_by=f"stop.{reason}={config['stop'][reason]:.12g}",
    )


def run_seed(
    config: Path | str, task: Task, run_dir: Path, seed: int, *keys: str, best: bool
) -> Run:
    """Trains, unless `run_dir` holds a finished run, and scores the run."""
    if not (run_dir / "finished").exists():
        if (run_dir / "config.yaml").exists():
            harness.output_of(harness.GREENROOM, "train", "--resume", run_dir)
        else:
            harness.train(config, run_dir, f"seed={seed}", *interpreter(task), *keys)
    return score_run(task, run_dir, best=best)


def run_config(name: str, folder: Path, seeds: list[int], keys: list[str]) -> list[Run]:
    task = tasks.CONFIGS[name]
    config, *own = task.arguments or [f"configs/{name}.yaml"]
    return [
        run_seed(config, task, folder / name / f"seed-{seed}", seed, *own, *keys, best=False)
        for seed in seeds
    ]


def run_defaults(algorithm: str, folder: Path, seeds: list[int], keys: list[str]) -> list[Run]:
    task = tasks.DEFAULTS[algorithm]
    env, enough = tasks.DEFAULT_RUNS[task]
    config = folder / algorithm / "config.yaml"
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(f"env: {env}\nalgorithm: {algorithm}\n")
    # Training episodes span many policies, so only evaluations can say which one is good.
    limits = [f"stop.return={enough}", f"stop.steps={task.max_steps}", "eval.every_steps=5000"]
    return [
        run_seed(config, task, config.parent / f"seed-{seed}", seed, *limits, *keys, best=True)
        for seed in seeds
    ]


def run_images(name: str, folder: Path, seeds: list[int], keys: list[str]) -> list[Run]:
    task, (config, *own) = tasks.IMAGE_RUNS[name]
    return [
        run_seed(config, task, folder / name / f"seed-{seed}", seed, *own, *keys, best=False)
        for seed in seeds
    ]


def run_game(name: str, folder: Path, seeds: list[int], keys: list[str]) -> list[Run]:
    config, task = harness.ROOT / "configs" / f"{name}.yaml", tasks.GAME_CONFIGS[name]
    judge = harness.peer_python(*task.requirements), harness.ROOT / "bench/results/judges.py"
    variables = f"PYTHONPATH={harness.ROOT}/python", f"GREENROOM_BINARY={harness.GREENROOM}"
    runs = []
    for seed in seeds:
        run_dir = folder / name / f"seed-{seed}"
        run = run_seed(config, task, run_dir, seed, *keys, best=False)
        score, note = harness.output_of("env", *variables, *judge, task.judge, run_dir).splitlines()
        runs.append(replace(run, score=round(float(score), 4), curve=[], note=note))
    return runs


def record_images(name: str, run_dirs: list[Path]) -> list[Run]:
    """Scores runs that were trained by some other command, once all are seen to be the task's."""
    task, config = tasks.IMAGE_RUNS[name]
    wanted = harness.read_config(*config)
    for run_dir in run_dirs:
        if not (run_dir / "finished").exists():
            sys.exit(f"error: {run_dir} holds no finished run")
        found = harness.read_config(run_dir / "config.yaml", *interpreter(task))
        for key in ("env", "algorithm"):
            if found[key] != wanted[key]:
                sys.exit(f"error: {run_dir} has {key} {found[key]}, but {name} has {wanted[key]}")
    return [score_run(task, run_dir) for run_dir in run_dirs]


def absolute(text: str) -> Path:
    return Path(text).absolute()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/learning", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"by default all of: {', '.join(tasks.CONFIGS)}")
    kind = parser.add_mutually_exclusive_group().add_argument
    kind("--defaults", action="store_true", help="train algorithms with only `env` set beside them")
    kind("--images", action="store_true", help=f"train on long tasks: {', '.join(tasks.IMAGES)}")
    kind("--games", action="store_true", help=f"train on games: {', '.join(tasks.GAME_CONFIGS)}")
    add("--seeds", type=int, nargs="+", help="by default 1 to 3, and fewer for long runs")
    add("--seconds", type=float, help="with --images, end each run by then; its row says so")
    add("--record", type=absolute, nargs="+", metavar="DIR", help="with --images, use these runs")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="leaves the page alone")
    add("--runs", type=absolute, metavar="DIR", help="keep the runs here, and reuse any it has")
    add("--docs", type=absolute, default=harness.ROOT / "docs", help="the folder of results.md")
    add("--redraw", action="store_true", help="only write the page again, from stored results")
    arguments = parser.parse_args()
    arguments.run, arguments.table = run_config, page.CONFIGS
    if arguments.defaults:
        arguments.run, arguments.table = run_defaults, page.DEFAULTS
    elif arguments.images:
        arguments.run, arguments.table = run_images, page.IMAGES
    elif arguments.games:
        arguments.run, arguments.table = run_game, page.GAMES
    known = arguments.table.tasks
    if unknown := sorted(set(arguments.names) - set(known)):
        parser.error(f"no task is called {', '.join(unknown)}; choose from {', '.join(known)}")
    if arguments.seconds is not None and not arguments.images:
        parser.error("--seconds needs --images")
    if arguments.record and not (arguments.images and len(arguments.names) == 1):
        parser.error("--record needs --images and one name")
    if arguments.record and (arguments.seeds or arguments.seconds or arguments.set):
        parser.error("--record trains nothing, so it takes no --seeds, --seconds or --set")
    if not (arguments.docs / "results.md").exists():
        parser.error(f"{arguments.docs} has no results.md")
    arguments.tasks = {name: known[name] for name in arguments.names or known}
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if arguments.redraw:
        page.write(arguments.docs)
        return 0
    os.chdir(harness.ROOT)  # The image tasks name configs and examples from here.
    table = arguments.table
    cap = [] if arguments.seconds is None else [f"stop.seconds={arguments.seconds}"]
    print(f"{harness.describe_machine()}\n\n{table.head}")
    met = True
    with tempfile.TemporaryDirectory() as scratch:
        for name, task in arguments.tasks.items():
            folder, seeds = arguments.runs or Path(scratch), arguments.seeds or task.seeds
            if arguments.record:
                runs = record_images(name, arguments.record)
            else:
                runs = arguments.run(name, folder, seeds, cap + arguments.set)
            result = Result(harness.describe_machine(), runs)
            print(table.row(name, task, result), flush=True)
            met &= result.meets(task)
            if not arguments.set:
                page.store(arguments.docs, name, result)
                page.write(arguments.docs)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
