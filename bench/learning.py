"""Trains shipped configs over seeds, and checks their returns on Gymnasium's own tasks.

It replaces the rows and curves of those configs in docs/results.md, and keeps the others.
"""

import argparse
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import harness
from results import page, tasks
from results.page import Result, Run
from results.tasks import Task

CURVE_POINTS = 40


def read_curve(run_dir: Path, steps: int) -> list[tuple[int, float]]:
    """The mean return in each equal share of the run: of evaluations, or else of training."""
    lines = harness.read_metrics(run_dir)
    points = {
        line["eval_env_steps"]: line["eval_return"] for line in lines if "eval_return" in line
    } or {line["env_steps"]: line["mean_return"] for line in lines if "mean_return" in line}
    shares = defaultdict(list)
    for step, value in points.items():
        shares[min(step * CURVE_POINTS // steps, CURVE_POINTS - 1)].append((step, value))
    means = (map(statistics.mean, zip(*shares[share], strict=True)) for share in sorted(shares))
    return [(round(step), round(value, 2)) for step, value in means]


def run_seed(config: Path, task: Task, run_dir: Path, seed: int, *keys: str, best: bool) -> Run:
    """Trains, unless `run_dir` holds a finished run, and evaluates the last or the best policy."""
    python = [f"python={harness.peer_python(*task.requirements)}"] if task.requirements else []
    if not (run_dir / "finished").exists():
        if (run_dir / "config.yaml").exists():
            harness.output_of(harness.GREENROOM, "train", "--resume", run_dir)
        else:
            harness.train(config, run_dir, f"seed={seed}", "report_seconds=0.05", *python, *keys)
    summary = harness.read_summary(run_dir)
    if summary["stop_reason"] not in ("steps", "seconds", "return"):
        sys.exit(f"error: {run_dir} was cut short ({summary['stop_reason']}); remove it")
    checkpoint = f"--checkpoint={'best' if best else 'latest'}"
    return Run(
        seed=seed,
        steps=summary["env_steps"],
        score=round(harness.evaluate(run_dir, task.gym_id, checkpoint, *python), 2),
        curve=[] if best else read_curve(run_dir, summary["env_steps"]),
    )


def run_config(name: str, folder: Path, seeds: list[int], keys: list[str]) -> list[Run]:
    config, task = harness.ROOT / "configs" / f"{name}.yaml", tasks.CONFIGS[name]
    return [
        run_seed(config, task, folder / name / f"seed-{seed}", seed, *keys, best=False)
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


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/learning", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"by default all of: {', '.join(tasks.CONFIGS)}")
    add("--defaults", action="store_true", help="train algorithms, with only `env` set beside them")
    add("--seeds", type=int, nargs="+", default=[1, 2, 3])
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="leaves the page alone")
    add("--runs", type=Path, metavar="DIR", help="keep the runs here, and reuse those that it has")
    add("--docs", type=Path, default=harness.ROOT / "docs", metavar="DIR", help="has results.md")
    add("--redraw", action="store_true", help="only write the page again, from stored results")
    arguments = parser.parse_args()
    known = tasks.DEFAULTS if arguments.defaults else tasks.CONFIGS
    if unknown := sorted(set(arguments.names) - set(known)):
        parser.error(f"no task is called {', '.join(unknown)}; choose from {', '.join(known)}")
    if not (arguments.docs / "results.md").exists():
        parser.error(f"{arguments.docs} has no results.md")
    arguments.tasks = {name: known[name] for name in arguments.names or known}
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if arguments.redraw:
        page.write(arguments.docs)
        return 0
    run, table = (run_defaults, page.DEFAULTS) if arguments.defaults else (run_config, page.CONFIGS)
    print(f"{harness.describe_machine()}\n\n{table.head}")
    met = True
    with tempfile.TemporaryDirectory() as scratch:
        for name, task in arguments.tasks.items():
            runs = run(name, arguments.runs or Path(scratch), arguments.seeds, arguments.set)
            result = Result(harness.describe_machine(), runs)
            print(table.row(name, task, result), flush=True)
            met &= result.meets(task)
            if not arguments.set:
                page.store(arguments.docs, name, result)
                page.write(arguments.docs)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
