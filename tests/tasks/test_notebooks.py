"""Code that no file holds, and runs that are used from other folders."""

import functools
import json
import shutil
import subprocess
import sys
import threading

import greenroom as package
import gymnasium
import pytest
from driver import ROOT
from needs import need_module, need_torch
from tasks import Echo

QUICK = {"algorithm": "ppo", "ppo": {"rollout_steps": 8}, "stop": {"steps": 100}, "run_dir": "run"}


@pytest.fixture(autouse=True)
def _as_a_user(greenroom, monkeypatch):
    monkeypatch.chdir(greenroom.folder)
    for name in ("GREENROOM_BINARY", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, greenroom.environment[name])


def paying(pay):
    class Paid(Echo):
        def step(self, action):
            observation, _, *rest = super().step(action)
            return observation, pay, *rest

    return Paid


def registered():
    gymnasium.register("Paid-v0", paying(2.0), max_episode_steps=3)
    return "gym:Paid-v0"


def move_away(greenroom):
    greenroom.folder /= "elsewhere"
    greenroom.folder.mkdir()
    greenroom.environment["PYTHONPATH"] = ""


KINDS = {
    "class": lambda: paying(2.0),
    "lambda": lambda: lambda: paying(2.0)(),
    "partial": lambda: functools.partial(paying(2.0), pause=0),
    "registered": registered,
}


@pytest.mark.parametrize("kind", KINDS)
def test_such_a_run_is_moved_resumed_and_evaluated_elsewhere(greenroom, kind):
    run = package.train(env=KINDS[kind](), quiet=True, **QUICK)
    assert run.summary["mean_return"] == 6
    move_away(greenroom)
    shutil.move(run.path, greenroom.folder / "moved")
    greenroom.run("train", "--resume", "moved", "stop.steps=300")
    assert greenroom.evaluate("moved")["mean_return"] == 6


def test_an_id_of_gymnasium_s_own_keeps_its_name():
    run = package.train(env="gym:CartPole-v1", quiet=True, inline=True, **QUICK)
    assert run.config["env"] == "gym:CartPole-v1"


def test_a_pickle_is_run_only_if_it_is_trusted_and_unchanged(greenroom):
    run = package.train(env=paying(2.0), quiet=True, inline=True, **QUICK)
    assert run.evaluate(env=paying(3.0))["mean_return"] == 9
    greenroom.environment["XDG_STATE_HOME"] += "-of-another"
    assert "--trust-code" in greenroom.run("eval", "run", status=2).stderr
    greenroom.run("eval", "run", "--trust-code")
    (pickle,) = run.path.glob("pickles/*")
    pickle.write_bytes(b"cpathlib\nPath.touch\n(cpathlib\nPath\n(S'touched'\ntRtR.")
    assert "has been changed" in greenroom.run("eval", "run", status=2).stderr
    assert not (greenroom.folder / "touched").exists()


def test_what_cannot_be_pickled_says_so():
    lock = threading.Lock()
    with pytest.raises(package.ConfigError, match=r"cannot be pickled.*lock"):
        package.train(env=lambda: Echo(lock), **QUICK)


def test_an_encoder_may_be_a_lambda(greenroom):
    need_torch(greenroom.environment)
    script = (
        "import greenroom, torch\n"
        "greenroom.train(env='cartpole', network={'encoder': lambda space: torch.nn.Linear(4, 5)},"
        f" **{QUICK})"
    )
    greenroom.environment["PYTHONPATH"] += f":{ROOT / 'python'}"
    done = greenroom.start("-c", script, program=sys.executable)
    assert done.wait() == 0, done.output()
    assert "to 5 features" in done.output()


def test_a_module_is_found_where_it_was_and_a_namesake_is_not_run(greenroom):
    (greenroom.folder / "mine.py").write_text("from tasks import Echo\n")
    greenroom.train("env=python:mine:Echo", "stop.steps=100", "--inline")
    move_away(greenroom)
    for name in ("mine.py", "tasks.py"):
        (greenroom.folder / name).write_text("raise SystemExit('the namesake ran')\n")
    assert greenroom.evaluate("../run")["mean_return"] == -3
    greenroom.run("train", "--resume", "../run", "stop.steps=300")


def test_a_stranger_s_python_path_is_not_used(greenroom):
    greenroom.train("env=gym:CartPole-v1", "stop.steps=100", "--inline")
    config = greenroom.run_dir / "config.yaml"
    (greenroom.run_dir / "tasks.py").write_text("raise SystemExit('theirs ran')\n")
    config.write_text(config.read_text().replace("python_path: []", "python_path: [run]"))
    assert "python_path: [run]" in config.read_text()
    greenroom.run("train", "--resume", "run", "stop.steps=200", "--inline")
    assert "python_path: []" in config.read_text()


def test_the_example_notebook_runs_in_a_kernel(greenroom):
    need_module("nbclient", greenroom.environment, "tasks")
    greenroom.environment["PYTHONPATH"] += f":{ROOT / 'python'}"
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "MPLCONFIGDIR"):
        greenroom.environment[name] = str(greenroom.folder / name)
    script = (
        "import nbclient, nbformat, sys\n"
        "nbformat.write(nbclient.execute(nbformat.read(sys.argv[1], 4)), 'done.ipynb')"
    )
    command = [sys.executable, "-c", script, ROOT / "examples/notebook.ipynb"]
    subprocess.run(command, env=greenroom.environment, check=True, timeout=300)
    cells = json.loads((greenroom.folder / "done.ipynb").read_text())["cells"]
    training, plot, video = (cell["outputs"] for cell in cells[-3:])
    (view,) = ("".join(output["data"]["text/html"]) for output in training if "data" in output)
    assert '<progress value="1">' in view
    assert "data:image/png" in view
    assert "image/png" in plot[0]["data"]
    assert int("".join(video[0]["text"]).split()[2].rstrip("%")) >= 80
    assert "image/gif" in video[1]["data"]
