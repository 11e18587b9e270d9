"""Tunes PPO on Pendulum with Optuna, and prunes the trials that fall behind.

pip install optuna ./python
python examples/tune_with_optuna.py --trials 30
"""

import argparse
from pathlib import Path
from typing import Any

import greenroom
import optuna

CHECKS = 10  # Points in a trial at which it is compared with the others.


def objective(trial: optuna.Trial, steps: int, folder: Path) -> float:
    def on_report(report: dict[str, Any]) -> None:
        check = CHECKS * report["env_steps"] // steps
        if "mean_return" in report and check > trial.user_attrs.get("check", 0):
            trial.set_user_attr("check", check)
            trial.report(report["mean_return"], check)
            if trial.should_prune():
                raise optuna.TrialPruned

    run = greenroom.train(
        env="pendulum",
        algorithm="ppo",
        ppo={
            "learning_rate": trial.suggest_float("learning_rate", 1e-4, 1e-2, log=True),
            "gamma": 1 - trial.suggest_float("one_minus_gamma", 0.005, 0.2, log=True),
            "epochs": trial.suggest_int("epochs", 2, 10),
        },
        stop={"steps": steps},
        report_seconds=0.2,
        seed=trial.number,
        run_dir=folder / f"trial-{trial.number}",
        quiet=True,
        on_report=on_report,
    )
    return float(run.evaluate(episodes=20)["mean_return"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--steps", type=int, default=200_000, help="in each trial")
    parser.add_argument("--folder", type=Path, default=Path("runs/tuning"))
    arguments = parser.parse_args()

    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=1),
        pruner=optuna.pruners.MedianPruner(n_warmup_steps=CHECKS // 2),
    )
    study.optimize(
        lambda trial: objective(trial, arguments.steps, arguments.folder), n_trials=arguments.trials
    )
    best = study.best_trial
    print(f"Best: {arguments.folder}/trial-{best.number} returns {best.value:.0f}: {best.params}")


if __name__ == "__main__":
    main()
