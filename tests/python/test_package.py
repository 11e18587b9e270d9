"""`greenroom.train`, the package's installation, and the examples."""

import re
import shutil
import sys
import tracemalloc

import numpy as np
import pytest
from driver import ROOT
from greenroom import ConfigError, GreenroomError, Run, resume, train
from greenroom.program import ask
from needs import need_module
from simulators import Counter

SMALL = {"env": "cartpole", "algorithm": "ppo", "envs_per_actor": 2, "report_seconds": 0.05}


def test_keyword_arguments_train_and_a_resume_goes_on(capsys):
    reports = []
    ppo = {"learning_rate": np.float64(1e-5), "epochs": np.int64(1)}
    run = train(**SMALL, ppo=ppo, stop={"steps": 2000}, on_report=reports.append)
    assert "Reached stop.steps" in capsys.readouterr().out
    assert run.path.parent.name == "runs"
    assert run.config["ppo"].items() >= ppo.items()
    assert run.metrics == reports
    assert reports[-1]["env_steps"] == run.summary["env_steps"] >= 2000
    assert len(run.evaluate(episodes=3, max_episode_steps=5)["returns"]) == 3
    assert run.policy().predict(np.zeros(4))[0] in (0, 1)

    resume(run, quiet=True, on_report=reports.append, **{"stop.steps": 4000})
    assert capsys.readouterr().out == ""
    assert run.metrics == reports
    assert Run(run.path).summary["env_steps"] >= 4000


def test_a_config_file_takes_overrides_and_a_class_for_an_environment():
    text = 'é "true": [1, #\n'
    run = train(
        "config.yaml",
        env=Counter,
        env_args={"reward": 2, "fault": text},
        run_dir="-my runs, in é",
        actors=1,
        stop={"steps": 50},
        inline=True,
    )
    assert run.path.name == "-my runs, in é"
    assert run.config["env_args"]["fault"] == text
    assert run.summary["mean_return"] == 10


def test_a_report_can_stop_the_run():
    assert train(SMALL, on_report=lambda _: False).summary["stop_reason"] == "signal"
    with pytest.raises(ZeroDivisionError):
        train(SMALL, run_dir="pruned", on_report=lambda _: 1 / 0)
    assert Run("pruned").summary["updates"] > 0


def test_mistakes_are_exceptions_that_name_the_cause(monkeypatch):
    with pytest.raises(ConfigError, match=r"did you mean 'ppo\.gamma'"):
        train(SMALL, ppo={"gama": 1})
    with pytest.raises(ConfigError, match="returned a NoneType with no observation_space"):
        train(SMALL, env=lambda: None)
    with pytest.raises(ConfigError, match="cannot hold nan"):
        train(SMALL, seed=float("nan"))
    with pytest.raises(GreenroomError, match="NaN or infinite observation"):
        train(SMALL, env=Counter, env_args={"fault": "nan"}, inline=True)
    with pytest.raises(ConfigError, match="not a run folder"):
        Run(".")
    monkeypatch.setenv("GREENROOM_BINARY", "absent")
    with pytest.raises(GreenroomError, match="GREENROOM_BINARY names absent"):
        train(SMALL)


def python(greenroom, *arguments):
    process = greenroom.start(*arguments, program=sys.executable)
    assert process.wait(600) == 0, process.output()
    return process.output()


def test_what_a_simulator_prints_is_not_kept_in_memory(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/simulators")
    flood = ["env=python:noisy:Noisy", "algorithm=ppo", "env_args.first_lines=30000"]
    tracemalloc.start()
    try:
        with pytest.raises(ConfigError, match="the licence has run out"):
            ask("check", *flood, "env_args.licensed=false")
        assert tracemalloc.get_traced_memory()[1] < 3 << 20
    finally:
        tracemalloc.stop()


def test_it_installs_whole_and_has_the_programs_version(greenroom):
    shutil.copytree(ROOT / "python", "source")
    flags = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--target=site"]
    python(greenroom, "-m", "pip", "install", *flags, "./source")

    def files(folder):
        found = (path for path in folder.rglob("*.*") if path.suffix != ".pyc")
        return {path.relative_to(folder) for path in found}

    assert files(greenroom.folder / "site/greenroom") == files(ROOT / "python/greenroom")
    version = greenroom.run("--version").stdout.split()[-1]
    metadata = (greenroom.folder / f"site/greenroom-{version}.dist-info/METADATA").read_text()
    assert re.findall(r"(?m)^Requires-Dist: (\w+)[^;\n]*$", metadata) == [
        "numpy",
        "safetensors",
        "xxhash",
    ]


def example(greenroom, name, *arguments):
    greenroom.environment["PYTHONPATH"] += f":{ROOT / 'python'}"
    return python(greenroom, ROOT / "examples" / name, *arguments)


def test_the_guides_python_runs(greenroom):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert len(blocks) == 3
    greenroom.environment["PYTHONPATH"] += f":{ROOT / 'python'}"
    python(greenroom, "-c", "".join(blocks))


def test_the_optuna_example_tunes(greenroom):
    need_module("optuna", greenroom.environment)
    output = example(greenroom, "tune_with_optuna.py", "--trials=2", "--steps=4000")
    assert "Best: runs/tuning/trial-" in output
    assert len({Run(f"runs/tuning/trial-{n}").config["ppo"]["gamma"] for n in (0, 1)}) == 2


def test_the_pytorch_example_learns(greenroom):
    need_module("torch", greenroom.environment, tools="torch")
    output = example(greenroom, "pytorch_learner.py", "--chunks=150")
    returns = [int(line.split()[-1]) for line in output.splitlines() if "mean return" in line]
    assert max(returns) > 45  # A random policy gets 22.
